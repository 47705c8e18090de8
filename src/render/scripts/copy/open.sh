# Looks at the folder that Jenkins is to start in. Prints `free true` or the identity that it has.
# Arguments: the folder, an action, the ID and the place of the home that is to be copied there, the
# path of that home if it is inside this folder, and a name for this move.
set -euo pipefail
shopt -s nullglob dotglob
home=$1 action=$2 id=$3 source=$4 nested=$5 move=$6
cd -- "$home"

found=()
for entry in *; do
  case $entry in
    lost+found | .snapshot | .snapshots | .jenkube-copy | .jenkube-kept | "${nested%%/*}") ;;
    *) found+=("$entry") ;;
  esac
done

# The start script refuses a folder whose `partial` names a place.
reserve() {
  if [[ $nested && $(ls -A -- "$nested/${nested%%/*}" 2>/dev/null) ]]; then
    echo "The home has a folder ${nested%%/*}, which would take the place of the home itself." >&2
    exit 1
  fi
  mkdir -p "$copy" || {
    echo "User $(id -u) cannot write to the claim. Set spec.master.securityContext.fsGroup." >&2
    exit 1
  }
  printf %s "$source" | tee "$copy/source" >"$copy/partial"
  # Someone may have put files beside the copy of an earlier move, so those are kept.
  if [[ $(cat "$copy/move" 2>/dev/null) != "$id $move" ]]; then
    rm -f "$copy/move"
    ((${#found[@]} == 0)) || set_aside
    printf %s "$id" >"$copy/home"
    printf %s "$id $move" >"$copy/move"
    rm -f "$copy/kept-in"
  fi
  echo "free true"
}

set_aside() {
  [[ -s $copy/kept-in ]] || echo ".jenkube-kept/$(date -u +%Y-%m-%dT%H%M%SZ)-$$" >"$copy/kept-in"
  local entry folder
  folder=$(<"$copy/kept-in")
  mkdir -p -- "$folder"
  for entry in "${found[@]}"; do
    # Moving a folder takes the right to write to it. An old mount point is root's, and empty.
    if [[ -d $entry && ! -L $entry && ! -w $entry ]]; then
      rmdir -- "$entry" 2>/dev/null && continue
      chmod u+w -- "$entry"
    fi
    mv -T -- "$entry" "$folder/$entry"
  done
}

is_own_copy() {
  [[ -d $copy ]] && [[ ! $(fact id) || -e $copy/kept-in || $(fact id) == "$(cat "$copy/home" 2>/dev/null)" ]]
}

if [[ $action == accept ]]; then
  rm -f "$copy/partial" "$identity/moved"
elif [[ $id ]] && { [[ $action == set-aside || ${#found[@]} == 0 ]] || is_own_copy; }; then
  reserve
elif ((${#found[@]} == 0)); then
  echo "free true"
else
  print_identity "${found[@]}"
fi
