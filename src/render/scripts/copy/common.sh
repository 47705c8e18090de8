# Arguments: the home, a time in seconds, and a pattern for each path that is no part of the home.
set -euo pipefail
export LC_ALL=C
cd -- "$1"
since=$2
skipped=(-path ./lost+found -o -path ./.snapshot -o -path ./.jenkube-copy)
for pattern in "${@:3}"; do skipped+=(-o -path "$pattern"); done

entries() { find . -mindepth 1 \( "${skipped[@]}" \) -prune -o "$@" -print0; }

# Each entry's type, or size and time, and the checksum of each file that is newer than `since`.
# Its argument is a folder for temporary files.
manifest() {
  local work=$1
  touch -d "@$since" "$work/since"
  {
    entries -type d | xargs -0r printf 'd  %s\0' || true
    entries -type l | xargs -0r printf 'l  %s\0' || true
    entries -type f | xargs -0r stat --printf '%s:%Y  %n\0' || true
    entries -type f -newer "$work/since" | xargs -0r sha256sum -z || true
  } 2>"$work/errors" | sort -z -S 8M -T "$work"
  # A running Jenkins deletes files at any time.
  ! grep -v -m 3 'No such file' "$work/errors" >&2
}
