"""The timing loop of train.py's workers. It runs in the peers' environments too, so it imports nothing of transloom."""

import json
import sys
import time
from collections.abc import Callable


def serve_rounds(warm_up: Callable[[], object], train: Callable[[int], tuple[int, int]]) -> None:
    """Warms up, and then times a round of updates for each line of standard input.

    train: makes that many updates, waits for the last, and returns their real source and target tokens.
    """
    started = time.perf_counter()
    warm_up()
    print(json.dumps({"seconds": time.perf_counter() - started}), flush=True)
    for line in sys.stdin:
        started = time.perf_counter()
        source, target = train(int(line))
        seconds = time.perf_counter() - started
        time.sleep(0.25)  # Idle threads spin for a while, which would slow the next engine.
        print(json.dumps({"source": int(source), "target": int(target), "seconds": seconds}), flush=True)
