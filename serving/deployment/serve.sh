#!/bin/bash
# Runs TF Serving with the given flags, and stops it on SIGTERM.
# The image's own entry point does not pass the signal on. `exec` would not help: the server has no handler for it, and
# a container's first process ignores every signal that it has no handler for.
trap 'kill $(jobs -p) 2>/dev/null; wait; exit 0' TERM INT
tensorflow_model_server --port=8500 --rest_api_port=8501 "$@" &
wait $!
