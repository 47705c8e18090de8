# Unpacks a home from standard input, for the next start to swap in.
# Arguments: the home, a name for the restore, and for how many seconds that start may come.
set -euo pipefail
stage=$1/.jenkube-restore
if [[ -e $stage/kept ]]; then
  echo "An earlier restore is half done, and the next start of Jenkins finishes it." >&2
  exit 1
fi
trap '(($? == 0)) || rm -rf -- "$stage"' EXIT
rm -f -- "$stage/ready"
rm -rf -- "$stage"
mkdir -p -- "$stage/files"
receive | tar -x -p -o -f - -C "$stage/files"
sync -f -- "$stage"
echo "$2 $(($(date +%s) + $3))" >"$stage/.ready"
mv -- "$stage/.ready" "$stage/ready"
