# Prints an archive of the plugins that a start on this home would find. The argument is the home.
set -euo pipefail
shopt -s nullglob
cd -- "$1"
files=(.jenkube/{plugins,previous}/* .jenkube/installe[d])
for archive in plugins/*.[jh]pi; do
  name=${archive#plugins/}
  # One that differs from the store's has been updated by hand, and another such plugin may need that.
  if ! grep -qsxF -- "${name%.?pi}" .jenkube/installed || [[ $(stat -c %s -- "$archive") != "$(stat -c %s -- ".jenkube/$archive" 2>&1)" ]]; then
    files+=("$archive")
  fi
done
((${#files[@]} == 0)) || tar -c -h -f - -- "${files[@]}"
