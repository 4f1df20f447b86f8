"""An HTTP server for a test to talk to."""

import http.server
import threading
from contextlib import contextmanager


@contextmanager
def listening(handler):
    """Yields a server on a free port of loopback, which answers until the block ends."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
