# Prints the checkpoints of a home, and whether there is room for another.
# Arguments: the home, and the checkpoint whose differences from the present settings are wanted, if any.
set -euo pipefail
shopt -s nullglob
home=$1
cd -- "$home"
for name in $(checkpoint_names); do
  files=$checkpoints/$name/files
  printf 'checkpoint %s\t%s\t%s\t%s\n' "$name" "$(home=$files written_version)" "$(<"$checkpoints/$name/before")" \
    "$(tail -n +2 -- "$files/.jenkube/started-with" 2>/dev/null || true)"
done
fact rollbacks | sed 's/^/rolled-back /'
echo "restored $(fact restored)"
echo "version $(written_version)"
if [[ ${2:-} && -d $checkpoints/$2 ]]; then
  (cd -- "$checkpoints/$2/files" && find . -path ./.jenkube -prune -o -type f -print0 | xargs -0r sha256sum --) |
    { sha256sum --check --quiet 2>/dev/null || true; } | sed 's|^\\\?\./|changed |; s|: FAILED[a-z ]*$||'
  settings_since "$2" | xargs -0r printf 'changed %s\n'
fi
# In KiB. Each file may need a folder of its own too.
settings | { xargs -0r stat -c %s -- 2>/dev/null || true; } | awk '{ size += int($1 / 1024) + 8 } END { printf "needs %d\n", size }'
echo "free $(df -Pk . | awk 'END { print $4 }')"
