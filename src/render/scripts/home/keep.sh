# Copies the settings, jobs and builds of a home aside, before a restore writes over them.
# Each try of one restore uses the same folder, and adds only what is newer.
set -euo pipefail
shopt -s nullglob
cd -- "$1"
restores=$(cat .jenkube/identity/restores 2>/dev/null | wc -l || true)
folder=.jenkube-kept/restore-$((restores + 1))
[[ -d $folder ]] || trap '(($? == 0)) || rm -rf -- "$folder"' EXIT
mkdir -p -- "$folder"
for entry in *; do
  case $entry in
    workspace | caches | war | plugins | logs | updates | tools | lost+found) continue ;;
  esac
  cp -R -P -u --backup=numbered --preserve=mode,timestamps --reflink=auto -- "$entry" "$folder/"
done
