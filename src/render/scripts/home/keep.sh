# Copies the settings, jobs and builds of a home aside, before a restore writes over them.
set -euo pipefail
shopt -s nullglob
cd -- "$1"
mkdir -p .jenkube-kept
# A copy that was cut short is of no use, because its restore never began.
rm -rf .jenkube-kept/unfinished
mkdir .jenkube-kept/unfinished
for entry in *; do
  case $entry in
    workspace | caches | war | plugins | logs | updates | tools | lost+found) continue ;;
  esac
  cp -R -P --preserve=mode,timestamps --reflink=auto -- "$entry" .jenkube-kept/unfinished/ || {
    rm -rf .jenkube-kept/unfinished
    exit 1
  }
done
mv .jenkube-kept/unfinished ".jenkube-kept/$(date -u +%Y-%m-%dT%H%M%SZ)-$$"
