# The part of init.sh that chooses plugins, keeps their archives in the store, and installs them.

is_preinstalled() {
  local in_image=("$image_plugins/$1".[jh]pi) in_home=("$home/plugins/$1".[jh]pi)
  ((${#in_image[@]} > 0)) || { ((${#in_home[@]} > 0)) && ! grep -qxF -- "$1" "$own/installed"; }
}

# Looks at the files first, because the plugin tool needs the update center even to list them.
use_preinstalled_plugins() {
  local plugin listed status=0 archives=("$image_plugins"/*.jpi)
  while IFS= read -r plugin; do
    is_preinstalled "$plugin" && continue
    listed=${listed-$(jenkins-plugin-cli --list 2>&1 || true)}
    if [[ $'\n'$listed != *$'\n'"$plugin "* ]]; then
      echo "skipPlugins is set, but neither the image nor the home has the base plugin $plugin" >&2
      status=1
    fi
  done <"$scripts/preinstalled-plugins.txt"
  ((status == 0)) || exit "$status"
  rm -f -- "$own"/plugins/*
  ((${#archives[@]} == 0)) || cp -- "${archives[@]}" "$own/plugins/"
}

# A digest of all that a choice of plugins depends on, besides the archives that were chosen.
digest_inputs() {
  local archive name installed by_hand=()
  installed=$'\n'$(<"$own/installed")$'\n'
  for archive in "$home"/plugins/*.[jh]pi; do
    name=${archive##*/}
    [[ $installed == *$'\n'"${name%.?pi}"$'\n'* ]] || by_hand+=("$archive")
  done
  {
    jenkins_version
    echo "${#by_hand[@]}"
    cat -- "$scripts"/{plugins.txt,latest-plugins,plugins.groovy,Resolver.groovy} \
      "$image_plugins"/*.[jh]pi "${by_hand[@]}" || true
  } | sha256sum
}

# Of the inputs, and of the choice in a folder. An archive that the folder lacks is in the store.
checksum() {
  local inputs=$1 folder=$2 name files=("$2/listed")
  while IFS= read -r name; do
    [[ -f $folder/$name ]] && files+=("$folder/$name") || files+=("$own/plugins/$name")
  done <"$folder/chosen"
  { echo "$inputs" && cat -- "${files[@]}"; } | sha256sum
}

is_current() {
  [[ -f $2/checksum && $(checksum "$1" "$2" 2>/dev/null) == "$(<"$2/checksum")" ]]
}

# Runs on the Groovy in Jenkins' own archive, which is the one language that every image has.
resolve() {
  local work=$1
  unzip -q -j "$war" 'WEB-INF/lib/groovy-all-*.jar' 'WEB-INF/lib/version-number-*.jar' -d "$work"
  CACHE_DIR=${CACHE_DIR:-$work/cache} java -Xmx256m -XX:+UseSerialGC -cp "$scripts:$work/*" \
    groovy.ui.GroovyMain "$scripts/plugins.groovy" "$scripts" "$home" "$image_plugins" "$war" "$work"
}

have_same() {
  [[ -f $2/$1 && -f $3/$1 && $(<"$2/$1") == "$(<"$3/$1")" ]]
}

# Makes the choice in a folder that of the store. It needs no network, so neither does taking it back.
store() {
  local folder=$1 file chosen leaving=() added=("$1"/*.jpi)
  chosen=$'\n'$(<"$1/chosen")$'\n'
  for file in "$own"/plugins/*; do
    [[ $chosen == *$'\n'"${file##*/}"$'\n'* && ! -e $folder/${file##*/} ]] || leaving+=("$file")
  done
  # A set of plugins that Jenkins never loaded is nothing to go back to.
  if ! have_same listed "$folder" "$own/plugins" && [[ ! -e $own/unproven ]]; then
    touch -- "$own/unproven"
    rm -rf -- "$own/previous"
    mkdir -- "$own/previous"
    ((${#leaving[@]} == 0)) || mv -- "${leaving[@]}" "$own/previous/"
  fi
  rm -rf -- "${leaving[@]}"
  ((${#added[@]} == 0)) || mv -- "${added[@]}" "$own/plugins/"
  cp -- "$folder"/{chosen,core,listed,checksum} "$own/plugins/"
}

# Resolving takes a JVM several seconds, in which Jenkins is down. So the choice of the rehearsal, or
# of the last start, is taken if nothing has changed since.
choose_plugins() {
  local inputs work=$own/next choice=$own/next/result
  inputs=$(digest_inputs)
  rm -rf -- "$work"
  if is_current "$inputs" "$own/staged"; then
    echo "The plugins at hand suffice, so nothing is downloaded: they are those of the rehearsal."
    choice=$own/staged
  elif is_current "$inputs" "$own/plugins"; then
    echo "The plugins at hand suffice, so nothing is downloaded: they are those of the last start."
    mkdir -p -- "$choice"
    cp -- "$own"/plugins/{chosen,core,listed,checksum} "$choice/"
  else
    resolve "$work"
    checksum "$inputs" "$choice" >"$choice/checksum"
  fi
  store "$choice"
  if have_same listed "$own/staged" "$own/plugins" && have_same core "$own/staged" "$own/plugins"; then
    rm -rf -- "$own/staged"
  fi
  rm -rf -- "$work"
}

remove_plugin() {
  rm -rf -- "$home/plugins/${1:?}"{,.bak,.jpi,.hpi}
}

# Plugins that were installed in another way are left alone.
install_plugins() {
  local name archive target names=()
  while IFS= read -r name; do
    if [[ $name =~ ^[[:alnum:]_][[:alnum:]._-]*$ && ! -f $own/plugins/$name.jpi ]]; then
      echo "Removing the plugin $name."
      remove_plugin "$name"
      rm -f -- "$home/plugins/$name".jpi.*
    fi
  done <"$own/installed"
  for archive in "$own"/plugins/*.jpi; do
    name=${archive##*/}
    names+=("${name%.jpi}")
  done
  printf '%s\n' "${names[@]}" >"$own/installed"

  for name in "${names[@]}"; do
    archive=$own/plugins/$name.jpi target=$home/plugins/$name.jpi
    if ! [[ -f $target && $(sha256sum <"$archive") == $(sha256sum <"$target") ]]; then
      [[ ! -e $target ]] || echo "Replacing the plugin $name."
      remove_plugin "$name"
      cp -- "$archive" "$target"
    fi
  done
}

# With this marker, the image's entry point may put its own version back.
forget_versions_of_the_image() {
  local marker name
  for marker in "$home"/plugins/*.jpi.version_from_image; do
    name=${marker##*/}
    [[ ! -f $own/plugins/${name%.version_from_image} ]] || rm -f -- "$marker"
  done
}

# A digest of the list, the image, and the size and time of each file that the functions here read or
# write. While it stays the same they have nothing to do, which spares a start reading each archive three times.
plugin_files() {
  {
    echo "$running"
    cat -- "$scripts"/{plugins.txt,latest-plugins,plugins.sh,plugins.groovy,Resolver.groovy} "$own/installed" \
      "$image_plugins"/*.[jh]pi
    stat -L -c '%n %s %y' -- "$own"/{plugins,staged}/* "$home"/plugins/*.[jh]pi{,.disabled}
  } 2>&1 | sha256sum
}

enable_listed_plugins() {
  local name
  while IFS=: read -r name _; do
    rm -f -- "$home/plugins/$name".[jh]pi.disabled
  done <"$scripts/plugins.txt"
}
