#!/bin/bash
# Usage: probe.sh PORT PATH...
# Succeeds if the server on this machine answers 200 for every PATH. TF Serving's image has no curl.
port=$1
shift
for path in "$@"; do
    exec 3<>"/dev/tcp/127.0.0.1/$port" || exit 1
    printf 'GET %s HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n' "$path" >&3
    read -r _ status _ <&3
    cat <&3 >/dev/null # Hanging up in the middle of a reply would make the server log an error.
    if [[ $status != 200 ]]; then
        echo "$path answered ${status:-nothing}."
        exit 1
    fi
done
