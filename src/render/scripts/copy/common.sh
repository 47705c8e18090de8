# Arguments: the home, a time in seconds, `pause` or `go-on`, and a pattern for each path that is no
# part of the home. Of find, xargs and tar, only what BusyBox has too is used.
set -euo pipefail
export LC_ALL=C QUOTING_STYLE=literal
cd -- "$1"
skipped=(-path ./lost+found -o -path ./.snapshot -o -path ./.snapshots)
skipped+=(-o -path ./.jenkube-copy -o -path ./.jenkube-kept)
for pattern in "${@:4}"; do skipped+=(-o -path "$pattern"); done

entries() { find . -mindepth 1 \( "${skipped[@]}" \) -prune -o "$@" -print0; }
# shellcheck disable=SC2120
sorted() { sort -z -S 8M -T "$work" "$@"; }

# Prints a sorted record for each folder (d), link (l), file (f), mode (m), and checksum of a file
# that is newer than the given time. A record is a kind, a detail and a path, with spaces between.
manifest() {
  local path target
  # A copy has no fraction of a second, so the fraction must not decide what is newer.
  touch -d "@$1.999999999" "$work/since"
  {
    entries -type d | xargs -0r stat --printf 'd - %n\0m %a %n\0' || true
    entries -type f | xargs -0r stat --printf 'f %s:%Y %n\0m %a %n\0' || true
    entries -type f -newer "$work/since" | xargs -0r sha256sum -z || true
    entries -type l | xargs -0r stat --printf '%n\0%N\0' |
      while IFS= read -r -d '' path && IFS= read -r -d '' target; do
        target=${target#"$path -> "}
        target=${target//%/%25}
        printf 'l %s %s\0' "${target// /%20}" "$path"
      done || true
  } 2>"$work/errors" | sorted
  # A running Jenkins deletes files at any time.
  ! grep -v -m 3 'No such file' "$work/errors" >&2
}

# These two filter sorted records by their first word.
only() { join -z -t ' ' --nocheck-order - <(printf '%s\0' "$@"); }
all_but() { join -z -t ' ' --nocheck-order -v 1 - <(printf '%s\0' "$@"); }
