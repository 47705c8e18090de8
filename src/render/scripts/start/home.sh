# Reads and writes the identity of the home in $home. The identity has one small file for each fact,
# so that a start and a command of jenkube's never undo each other's change.
identity=.jenkube/identity
copy=.jenkube-copy

has_jobs() {
  [[ $(find "$home/jobs/" -mindepth 1 -maxdepth 1 ! -name lost+found -print -quit 2>/dev/null) ]]
}

is_empty() {
  [[ ! -e $home/config.xml ]] && ! has_jobs
}

# Prints the version of the Jenkins that last saved its settings here.
written_version() {
  sed -n 's|^  <version>\([0-9][0-9.]*\).*|\1|p' -- "$home/config.xml" 2>/dev/null || true
}

fact() {
  cat -- "$home/$identity/$1" 2>/dev/null || true
}

# An identity of a newer format is left as it is.
set_fact() {
  [[ $(fact "$1") != "$2" && $(fact version) =~ ^1?$ ]] || return 0
  mkdir -p -- "$home/$identity"
  printf '%s\n' "$2" >"$home/$identity/.$1.$$"
  mv -- "$home/$identity/.$1.$$" "$home/$identity/$1"
}

add_fact() {
  set_fact "$1" "$(fact "$1" | tail -n 99 && printf '%s' "$2")"
}

create_identity() {
  [[ ! $(fact id) ]] || return 0
  local id
  id=$(head -c 32 /dev/urandom | sha256sum) || return 1
  set_fact version 1
  if is_empty; then set_fact created "$(date +%s)"; fi
  set_fact id "${id:0:32}"
}

# From here on the folder holds a home that Jenkins has run in, and no copy may be written over it.
end_the_copy() {
  if [[ -s $home/$copy/source ]]; then add_fact from "$(<"$home/$copy/source")"; fi
  rm -rf -- "${home:?}/$copy" "$home/$identity/moved"
}

# The arguments are the name of the Jenkins resource and the version of Jenkins.
note_the_start() {
  create_identity && end_the_copy && set_fact jenkins "$1" && set_fact started "$(date +%s) $2"
}
