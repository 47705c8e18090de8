# Puts another home beside the present one, for the next start to swap in.
# Arguments: the home, a name for the restore, for how many seconds that start may come, and the name of a kept
# home. Without that name, the home is a tar archive on standard input.
set -euo pipefail
stage=$1/.jenkube-restore
if [[ -e $stage/kept ]]; then
  echo "An earlier restore is half done, and the next start of Jenkins finishes it." >&2
  exit 1
fi
if (($# == 4)) && [[ ! $4 =~ ^[0-9-]+$ || ! -d $1/.jenkube-kept/$4 ]]; then
  echo "The home has kept nothing as '$4', but these: $(cd -- "$1/.jenkube-kept" 2>/dev/null && echo *)." >&2
  exit 1
fi
trap '(($? == 0)) || rm -rf -- "$stage"' EXIT
rm -f -- "$stage/ready"
rm -rf -- "$stage"
mkdir -p -- "$stage/files"
if (($# == 4)); then
  cp -a -T -- "$1/.jenkube-kept/$4" "$stage/files"
else
  receive | tar -x -p -o -f - -C "$stage/files"
fi
sync -f -- "$stage"
echo "$2 $(($(date +%s) + $3))" >"$stage/.ready"
mv -- "$stage/.ready" "$stage/ready"
