# Reads what pack.sh prints, brings the claim in line, and prints the report.
work=$(mktemp -d "$PWD/.jenkube-copy/unpack.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
umask 077

# A folder goes only once it is empty, so nothing is removed that the manifest did not list.
make_folders_and_links() {
  local record target
  receive >"$work/removed"
  xargs -0r rm -f -d -- <"$work/removed" 2>/dev/null || true
  receive | xargs -0r mkdir -p --
  receive >"$work/records"
  only l <"$work/records" >"$work/links"
  while IFS= read -r -d '' record; do
    record=${record#l }
    target=${record%% *}
    target=${target//%20/ }
    ln -s -f -T -- "${target//%25/%}" "${record#* }"
  done <"$work/links"
}

write_files() {
  local kind time mode path
  while read -r kind time mode && [[ $kind != end ]]; do
    if [[ $kind == archive ]]; then
      receive | { tar -x -p -o -f - && cat >/dev/null; }
      continue
    fi
    IFS= read -r -d '' path
    rm -f -- "$path"
    receive | dd of="$path" bs=64K iflag=fullblock conv=sparse status=none
    touch -d "@$time" -- "$path"
    chmod "$mode" -- "$path" || true
  done
  [[ $kind == end ]]
}

# With its zeros in front, a mode also clears the setgid bit that a new folder inherits.
set_modes() {
  local mode
  only m <"$work/records" | cut -z -d ' ' -f 2- >"$work/modes"
  for mode in $(cut -z -d ' ' -f 1 "$work/modes" | uniq -z | tr '\0' ' '); do
    only "$mode" <"$work/modes" | cut -z -d ' ' -f 2- | xargs -0r chmod "0000$mode" -- 2>/dev/null || true
  done
}

receive | {
  IFS= read -r -d '' report
  make_folders_and_links
  write_files
  set_modes
  cat >/dev/null
  echo "$report"
}
sync -f .
