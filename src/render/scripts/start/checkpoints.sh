# Saves the settings of the home in $home as a checkpoint, and brings a checkpoint back.
checkpoints=.jenkube/checkpoints
# Jenkins makes these again, or they belong to its builds. Archives in `plugins` are listed apart.
no_settings=" builds caches cache fingerprints logs lost+found plugins tmp tools updates war workspace \
queue.xml org.jenkinsci.plugins.workflow.flow.FlowExecutionList.xml "

# Prints the files below a folder. A folder named `builds` or `workspace` is left out, unless it is a job.
settings_below() {
  local path
  while IFS= read -r -d '' path; do
    if [[ -d $path ]]; then
      [[ ! -f $path/config.xml ]] || settings_below "$path"
    elif [[ -r $path && -w $path ]]; then
      printf '%s\0' "$path"
    fi
  done < <(find "$1/" -mindepth 1 -type d \( -name builds -o -name workspace -o -name 'workspace@*' \) -prune -print0 \
    -o -type f ! -name nextBuildNumber ! -name '*.log' -print0)
}

# Prints each file of a checkpoint but the archives in the store. The present folder has to be the home.
settings() {
  local entry name installed
  installed=$'\n'$(cat .jenkube/installed 2>/dev/null || true)$'\n'
  for entry in ./* .ssh .gitconfig plugins/*.* .jenkube/{account,cloud.json,installed,started-with,url} \
    .jenkube/plugins/{checksum,chosen,core,listed}; do
    name=${entry##*/}
    if [[ $entry == plugins/* ]]; then
      [[ -f $entry && $name != *.bak && $installed != *$'\n'"${name%.jpi}"$'\n'* ]] || continue
    fi
    # A mounted ConfigMap cannot be written, and needs no checkpoint.
    [[ $no_settings != *" $name "* && $name != *.log && -r $entry && -w $entry ]] || continue
    if [[ -d $entry ]]; then settings_below "$entry"; else printf '%s\0' "$entry"; fi
  done
}

# Prints the names of the checkpoints, oldest first.
checkpoint_names() {
  local folder
  for folder in "$home/$checkpoints"/[0-9]*; do
    [[ ! -f $folder/version || $(<"$folder/version") != 1 ]] || echo "${folder##*/}"
  done
}

# The argument completes "saved before …". A checkpoint gets its name only once it is whole.
save_checkpoint() (
  cd -- "$home" || exit
  local name partial=$checkpoints/.partial archives=(.jenkube/plugins/*.jpi)
  trap 'rm -rf -- "$partial"' EXIT
  rm -rf -- "$partial"
  mkdir -p -- "$partial/files/.jenkube/plugins" || exit
  settings | xargs -0r cp --parents -t "$partial/files" -- || exit
  # No archive in the store is ever written to, so a link serves as a copy.
  ((${#archives[@]} == 0)) || cp -l -t "$partial/files/.jenkube/plugins" -- "${archives[@]}" 2>/dev/null ||
    cp -u -t "$partial/files/.jenkube/plugins" -- "${archives[@]}" || exit
  echo "$1" >"$partial/before" && echo 1 >"$partial/version" && sync -f -- "$partial" || exit
  until name=$(date -u +%Y%m%d-%H%M%S) && [[ ! -e $checkpoints/$name ]]; do sleep 0.2; done
  mv -- "$partial" "$checkpoints/$name" && echo "The settings are saved as the checkpoint $name."
)

remove_checkpoint() {
  rm -- "$home/$checkpoints/$1/version"
  rm -rf -- "${home:?}/$checkpoints/$1"
}

prune_checkpoints() {
  local name
  for name in $(checkpoint_names | head -n -5); do
    remove_checkpoint "$name"
  done
}

has_rolled_back() {
  [[ $'\n'$(fact rollbacks)$'\n' == *$'\n'"$1"$'\n'* ]]
}

# Prints the main settings that were first saved after the checkpoint, and that a rollback removes.
settings_since() {
  local file
  for file in *.xml; do
    [[ $no_settings == *" $file "* || ! -w $file || -e $checkpoints/$1/files/$file ]] || printf '%s\0' "$file"
  done
}

# Passes on each file that can be written in the home. A mounted file, or another user's folder, stays as it is.
only_writable() {
  local file place
  while IFS= read -r -d '' file; do
    place=$home/${file%/*}
    until [[ -e $place ]]; do place=${place%/*}; done
    if [[ -d $place && -w $place && (! -e $home/$file || (-f $home/$file && -w $home/$file)) ]]; then
      printf '%s\0' "$file"
    else
      echo "$file is not rolled back, because it cannot be written." >&2
    fi
  done
}

# Finishes the rollback that `.rollback` names. A start that was killed on the way repeats all of it.
finish_rollback() (
  cd -- "$home"
  local name request undo
  read -r name request undo <"$checkpoints/.rollback"
  settings_since "$name" | xargs -0r rm --
  find plugins/ -mindepth 1 -maxdepth 1 -type f -exec rm -f -- {} + || true
  rm -rf -- .jenkube/{booting,plugins,previous,settled,staged,started-with,unproven}
  mkdir -- .jenkube/plugins
  (cd -- "$checkpoints/$name/files" && find . -type f -print0 | only_writable |
    xargs -0r cp --parents --remove-destination -t "$home" --)
  [[ ! $undo ]] || echo "$undo" >.jenkube/booting
  add_fact rollbacks "$request"
  sync -f .
  rm -- "$checkpoints/.rollback"
  echo "The settings and plugins of the checkpoint $name are back."
  # That checkpoint is the present again, and would only push an older one out.
  [[ $request != failed-start-* ]] || remove_checkpoint "$name"
)
