# The part of init.sh that swaps a restored home in, rolls back, and saves a checkpoint.
rollback_to=${JENKUBE_ROLLBACK_TO:-}
restored=$home/.jenkube-restore

refuse() {
  printf '%s\n' "jenkube: FAILED to start: $1" "$2" >&2
  exit 1
}

# Only root can change a folder that the kubelet or an init container has made as root.
is_another_users() {
  [[ -d $1 && ! -L $1 && ! -w $1 ]] && ! chmod u+w -- "$1" 2>/dev/null
}

is_mounted() {
  [[ $mounts == *$'\n'"$1"[/$'\n']* ]]
}

# Moves a file or a folder into a folder. A volume inside the home stays, and only its files move.
move_into() {
  local target=$2/${1##*/}
  if is_another_users "$1" || is_another_users "$target"; then
    rmdir -- "$1" 2>/dev/null || echo "$1 is not moved, because Jenkins' user cannot write there."
  elif is_mounted "$1" || is_mounted "$target"; then
    [[ ! -d $1 || -f $target ]] || move_each "$1" "$target"
  elif [[ $(stat -c %d -- "$1") == "$(stat -c %d -- "$2")" && ! -d $target ]]; then
    mv -T -- "$1" "$target"
  elif ! { cp -a -T --remove-destination -- "$1" "$target" && rm -rf -- "$1"; }; then
    [[ -d $1 && ! -L $1 ]] && move_each "$1" "$target"
  fi
}

move_each() {
  local entry
  mkdir -p -- "$2"
  for entry in "$1"/*; do
    [[ ${entry##*/} == lost+found ]] || move_into "$entry" "$2"
  done
}

# The identity and the lock belong to the folder, whichever history that holds.
move_home() {
  local entry
  mkdir -p -- "$2/.jenkube"
  for entry in "$1"/* "$1"/.jenkube/*; do
    case ${entry#"$1"/} in
      .jenkube | .jenkube/identity | .jenkube/lock | .jenkube-kept | .jenkube-rehearsal | .jenkube-restore | lost+found | .snapshot*) ;;
      .jenkube/*) move_into "$entry" "$2/.jenkube" ;;
      *) move_into "$entry" "$2" ;;
    esac
  done
}

# Each step notes that it is done, so that a start that was killed goes on where it stopped.
swap_in_the_restored_home() (
  shopt -s dotglob
  local source deadline mounts
  home=$(realpath -- "$home")
  mounts=$'\n'$(cut -d ' ' -f 5 /proc/self/mountinfo)$'\n'
  read -r source deadline <"$restored/ready"
  if [[ ! -s $restored/kept ]]; then
    if ((deadline > 0 && deadline < $(date +%s))); then
      echo "The restore of $source was given up before Jenkins restarted, so its files are deleted."
      rm -- "$restored/ready"
      rm -rf -- "$restored"
      exit
    fi
    echo ".jenkube-kept/$(date -u +%Y%m%d-%H%M%S)" >"$restored/kept"
  fi
  if [[ ! -e $restored/emptied ]]; then
    move_home "$home" "$home/$(<"$restored/kept")"
    touch -- "$restored/emptied"
  fi
  # What was in the queue at the time of the backup has run since.
  rm -f -- "$restored/files/queue.xml" "$restored/files/.jenkube/booting"
  move_home "$restored/files" "$home"
  set_fact restored "$source $(<"$restored/kept")"
  [[ ! $rollback_to ]] || add_fact rollbacks "$rollback_to"
  echo "The home is restored from $source. What was there is in $(<"$restored/kept")."
  sync -f -- "$home"
  rm -- "$restored/ready"
  rm -rf -- "$restored"
)

# Prints this Jenkins' version, image and plugins.
release() {
  echo "$running"
  cat -- "$scripts/release.json"
}

is_new_release() {
  [[ $(cat -- "$own/started-with" 2>/dev/null) != "$(release)" ]]
}

# Prints the checkpoint that `spec.lifecycle.rollbackTo` names. For a start that failed, that is the one that the
# start has saved, if it got as far.
wanted_checkpoint() {
  if [[ $rollback_to != failed-start-* ]]; then
    checkpoint_names | grep -xF -- "${rollback_to%.*}" ||
      refuse "the home has no checkpoint $rollback_to, but these: $(checkpoint_names | xargs)." \
        "Correct spec.lifecycle.rollbackTo, or take it out."
  elif [[ -s $own/booting ]]; then
    checkpoint_names | grep -xF -- "$(<"$own/booting")" || true
  elif is_new_release && [[ -f $own/started-with ]]; then
    checkpoint_names | tail -n 1
  fi
}

roll_back_if_asked() {
  local name undo
  [[ ! -s $home/$checkpoints/.rollback ]] || finish_rollback
  [[ $rollback_to ]] && ! has_rolled_back "$rollback_to" || return 0
  is_empty || name=$(wanted_checkpoint)
  if [[ ! ${name:-} ]]; then
    add_fact rollbacks "$rollback_to" || true
    return
  fi
  refuse_a_downgrade "$home/$checkpoints/$name/files" "the checkpoint $name"
  # Nobody has used a Jenkins that never came up, so its settings need no checkpoint.
  if [[ -e $own/booting ]]; then
    undo=$(<"$own/booting")
  elif save_checkpoint "the rollback to $name"; then
    undo=$(checkpoint_names | tail -n 1)
  else
    refuse "the present settings cannot be saved before the rollback." "Make room in the home, or take the edit back."
  fi
  [[ $rollback_to != failed-start-* ]] || undo=
  echo "$name $rollback_to $undo" >"$home/$checkpoints/.rollback"
  finish_rollback
}

# `booting` names the checkpoint until the start hook removes it. Until then
# further starts save nothing, and so push no good checkpoint out.
checkpoint_a_new_release() {
  is_new_release || return 0
  if ! is_empty && [[ ! -e $own/booting ]]; then
    if ! save_checkpoint "a start of Jenkins $running"; then
      # This may well be the Jenkins that last ran, which starts on a full disk too.
      [[ -f $own/started-with || $(written_version) != "$running" ]] || return 0
      refuse "no checkpoint can be saved before Jenkins starts with another version or other plugins." \
        "Make room in the home, or take the edit back."
    fi
    checkpoint_names | tail -n 1 >"$own/booting"
  fi
  release >"$own/.started-with"
  mv -- "$own/.started-with" "$own/started-with"
  prune_checkpoints
}
