#!/bin/sh
# Usage: follow.sh [--once] SOURCE FOLDER [SOURCE FOLDER]...
# Copies each whole model version from SOURCE (an absolute path, s3:// or gs://) to the FOLDER that TF Serving polls.
# It needs rclone. A fault is logged and leaves FOLDER's versions as they are, and the next pass tries again.
set -u

: "${FOLLOW_SECONDS:=10}"

# Defaults for rclone, each of which the environment can overrule.
endpoint=${AWS_ENDPOINT_URL_S3:-${AWS_ENDPOINT_URL:-}}
if [ -n "$endpoint" ]; then provider=Other; else provider=AWS; fi
export RCLONE_S3_PROVIDER="${RCLONE_S3_PROVIDER:-$provider}"
export RCLONE_S3_ENDPOINT="${RCLONE_S3_ENDPOINT:-$endpoint}"
export RCLONE_S3_REGION="${RCLONE_S3_REGION:-${AWS_REGION:-${AWS_DEFAULT_REGION:-us-east-1}}}"
export RCLONE_S3_ENV_AUTH="${RCLONE_S3_ENV_AUTH:-true}"
export RCLONE_GCS_ENV_AUTH="${RCLONE_GCS_ENV_AUTH:-true}"
export RCLONE_CONFIG="${RCLONE_CONFIG:-/dev/null}"
# A source that is down must not hold up the other models for long.
export RCLONE_RETRIES="${RCLONE_RETRIES:-1}"
export RCLONE_LOW_LEVEL_RETRIES="${RCLONE_LOW_LEVEL_RETRIES:-2}"
export RCLONE_CONTIMEOUT="${RCLONE_CONTIMEOUT:-10s}"
export RCLONE_TIMEOUT="${RCLONE_TIMEOUT:-30s}"

log() {
    printf '%s %s\n' "$(date -u '+%Y/%m/%d %H:%M:%S')" "$1" >&2
}

# A shell runs no trap while a command is in the foreground, so slow commands are waited for instead.
interruptibly() {
    "$@" &
    child=$!
    wait "$child"
    status=$?
    child=
    return "$status"
}

stop() {
    if [ -n "$child" ]; then
        kill -KILL "$child" 2>/dev/null # It has written only to the staging folder, which the next start clears.
        wait "$child" 2>/dev/null
    fi
    exit 0
}

# Copies version $1 into the staging folder, compares every byte with the source, and moves it into place.
fetch() {
    copy=$staging/$1
    # An ETag is no checksum for a multipart or encrypted upload, so the check reads the files again.
    interruptibly rclone copy --ignore-checksum "$remote/$1" "$copy" &&
        interruptibly rclone check --download --quiet "$remote/$1" "$copy" &&
        # Pruning removes the graph first. If the source still had it at the check, nothing else was gone yet.
        [ -f "$copy/saved_model.pb" ] &&
        [ -f "$copy/assets.extra/manifest.json" ] &&
        interruptibly find "$copy" -type f -exec sync {} + || return
    # This may run as root in a user's folder, and that user must be able to delete the copy.
    chown -R "$(stat -c %u:%g "$folder")" "$copy" 2>/dev/null
    mv "$copy" "$folder/"
}

# Removes the versions that the source has pruned: those that it no longer lists and that are older than its newest.
prune() {
    for path in "$folder"/[0-9]*; do
        version=${path##*/}
        case $version in *[!0-9]*) continue ;; esac
        if [ "$version" -lt "$newest" ] && ! grep -qx "$version/saved_model.pb" "$staging/listing"; then
            mv "$path" "$staging/pruned-$version" && log "Removed $path, which the source has pruned."
        fi
    done
}

# One pass over the source $1 and the folder $2.
follow() {
    folder=$2
    staging=$folder/.staging # On the folder's own file system, so that a move is a rename. TF Serving ignores it.
    case $1 in
        s3://*) remote=:s3:${1#s3://} ;;
        gs://*) remote=:gcs:${1#gs://} ;;
        *) remote=$1 ;;
    esac
    rm -rf "$staging" && mkdir -p "$staging" || return
    # The graph is uploaded last, so a version that has it is whole.
    if interruptibly rclone lsf --recursive --max-depth 2 --files-only --include '/[0-9]*/saved_model.pb' "$remote" \
        >"$staging/listing"; then
        # Newest first, so that an empty folder does not serve an old version in the meantime.
        versions=$(sed -n 's|^\([0-9][0-9]*\)/saved_model\.pb$|\1|p' "$staging/listing" | sort -rn)
        newest=
        for version in $versions; do
            : "${newest:=$version}"
            if [ -e "$folder/$version" ]; then
                continue
            elif fetch "$version"; then
                log "Placed $folder/$version."
            else
                log "Version $version of $1 could not be copied whole. It will be tried again."
            fi
        done
        if [ -z "$newest" ]; then
            log "$1 holds no version, so $folder stays as it is."
        elif [ -f "$folder/$newest/saved_model.pb" ]; then
            prune
        fi
    else
        log "$1 cannot be listed, so $folder stays as it is. Check the place and the credentials."
    fi
    rm -rf "$staging"
}

follow_all() {
    while [ $# -ge 2 ]; do
        follow "$1" "$2"
        shift 2
    done
}

child=
trap stop TERM INT
if [ "${1:-}" = --once ]; then
    shift
    follow_all "$@"
    exit 0 # The server must start, with the versions that it has, even while a source is down.
fi
while follow_all "$@"; do
    interruptibly sleep "$FOLLOW_SECONDS" || exit
done
