# These scripts run in restic's image, which has BusyBox and jq. A failure's exit code is restic's, or one from 20 up.
set -eu
home=$JENKUBE_HOME
jenkins=$JENKUBE_NAMESPACE/$JENKUBE_NAME
export RESTIC_CACHE_DIR="${TMPDIR:-/tmp}/cache" RESTIC_PROGRESS_FPS=0.2

fail() {
  echo "jenkube: FAILED: $2" >&2
  exit "$1"
}

# As process 1, sh ends on a signal only through a trap. restic removes its lock when it gets the signal.
trap 'kill $! 2>/dev/null; wait; exit 143' TERM INT
run() {
  "$@" ${JENKUBE_NO_PASSWORD:+--insecure-no-password} &
  wait $!
}

explain() {
  case $1 in
    10) fail 10 "there is no restic repository at that address. Check the bucket and the path." ;;
    11) fail 11 "another restic has locked the repository. A lock that was left behind expires after 30 minutes." ;;
    12) fail 12 "RESTIC_PASSWORD is not the password of the repository. One that was made without a Secret has none." ;;
    *) fail "$1" "$2" ;;
  esac
}

# Returns 10 if there is no repository. restic itself would try a missing bucket for 15 minutes.
reach() {
  [ "${JENKUBE_NO_PASSWORD:-}${RESTIC_PASSWORD:-}${RESTIC_PASSWORD_FILE:-}${RESTIC_PASSWORD_COMMAND:-}" ] ||
    fail 21 "the repository's Secret does not exist, or has no key RESTIC_PASSWORD."
  status=0
  run timeout 40 restic "$@" >/dev/null 2>"${TMPDIR:-/tmp}/errors" || status=$?
  # restic calls a missing repository fatal, which it is not for a first backup.
  [ "$status" = 10 ] || cat "${TMPDIR:-/tmp}/errors" >&2
  case $status in
    0 | 10) return "$status" ;;
    1 | 124 | 130 | 143) fail 20 "the repository cannot be reached. Check its address, its bucket and the keys in its Secret." ;;
    *) explain "$status" "restic cannot open the repository." ;;
  esac
}

# Writes each backup of a Jenkins to $list as JSON, oldest first. It takes no lock, so it writes nothing.
list=${TMPDIR:-/tmp}/backups
list_backups() {
  reach cat config --no-lock || explain 10
  run restic snapshots --no-lock --json --tag jenkube >"$list.all" || explain $? "restic cannot list the backups."
  jq -c '.[] | (.tags | map(split("=") | {(.[0]): (.[1] // "")}) | add) as $tags | {
    id: .short_id, time: .time, jenkins: $tags.jenkins, home: .hostname, version: $tags.version,
    jobs: ($tags.jobs | tonumber), bytes: (.summary.total_bytes_processed // 0), complete: ($tags.incomplete == null)
  }' "$list.all" >"$list"
}

has_jobs() {
  [ "$(find "$home/jobs/" -mindepth 1 -maxdepth 1 ! -name lost+found 2>/dev/null | head -n 1)" ]
}
