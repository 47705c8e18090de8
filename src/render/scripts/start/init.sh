#!/usr/bin/env bash
# Prepares the Jenkins home, new or used, and installs plugins. Its settings are the files beside it.
set -euo pipefail
shopt -s nullglob

scripts=$(dirname -- "${BASH_SOURCE[0]}")
home=${JENKINS_HOME:?must name the Jenkins home}
image_plugins=${REF:-/usr/share/jenkins/ref}/plugins
# `plugins` has the archives that `plugins/request` led to; `installed` names those put into the home.
own=$home/.jenkube

if [[ ${DEBUG_JENKINS_OPERATOR:-} == true ]]; then
  id
  # Names only: values may come from Secrets.
  compgen -e
  ls -la -- "$home" || true
fi

if ! mkdir -p -- "$home/init.groovy.d" "$home/scripts" "$home/plugins" "$own" || [[ ! -w $home ]]; then
  echo "User $(id -u) cannot write to the Jenkins home. Set spec.master.securityContext.fsGroup." >&2
  exit 1
fi

install_hooks() {
  rm -f -- "$home"/init.groovy.d/{createOperatorUser,jenkubeConfigure}.groovy "$home/scripts/init.sh"
  for hook in "$scripts"/../init-configuration/*.groovy; do
    cp -f -- "$hook" "$home/init.groovy.d/"
  done
  cp -- "$scripts/init.sh" "$home/scripts/"
  chmod +x -- "$home/scripts/init.sh"
}

# Looks at the files first, because the plugin tool needs the update center even to list them.
require_in_image() {
  local plugin archives listed status=0
  while IFS= read -r plugin; do
    archives=("$image_plugins/$plugin".[jh]pi)
    ((${#archives[@]} > 0)) && continue
    listed=${listed-$(jenkins-plugin-cli --list 2>&1 || true)}
    if [[ $'\n'$listed != *$'\n'"$plugin "* ]]; then
      echo "skipPlugins is set, but the image lacks the base plugin $plugin" >&2
      status=1
    fi
  done <"$1"
  return "$status"
}

# The tool never downgrades or removes, so each new request starts from the image's plugins alone.
# The earlier archives stay until it has succeeded.
fetch_plugins() {
  local request next=$own/next archives=("$image_plugins"/*.jpi) settings=()
  [[ ! -f $scripts/plugins.txt ]] || settings=("$scripts/plugins.txt" "$scripts/latest-plugins")
  request=$(cat -- "${settings[@]}" "${archives[@]}" </dev/null | sha256sum)
  if [[ -f $own/plugins/request && $(<"$own/plugins/request") == "$request" ]]; then
    echo "The plugins are unchanged, so nothing is downloaded."
    return
  fi
  rm -rf -- "$next"
  mkdir -- "$next"
  ((${#archives[@]} == 0)) || cp -- "${archives[@]}" "$next/"
  if [[ -f $scripts/plugins.txt ]]; then
    # One run for all plugins, so that their dependencies are resolved together.
    CACHE_DIR=${CACHE_DIR:-$own/cache} jenkins-plugin-cli --verbose --latest "$(<"$scripts/latest-plugins")" \
      --plugin-file "$scripts/plugins.txt" --plugin-download-directory "$next" || {
      local status=$?
      echo "If a plugin needs a newer version of a base plugin, pin that in spec.master.basePlugins." >&2
      exit "$status"
    }
  fi
  echo "$request" >"$next/request"
  rm -rf -- "$own/plugins" "$own/cache" "$next"/*.bak
  mv -- "$next" "$own/plugins"
}

remove_plugin() {
  rm -rf -- "$home/plugins/${1:?}"{,.bak,.jpi,.hpi}
}

# Plugins that were installed in another way are left alone.
install_plugins() {
  local name archive target names=()
  touch -- "$own/installed"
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
    # With this marker, the image's entry point may put its own version back.
    rm -f -- "$target.version_from_image"
    if grep -qs -- "^$name:" "$scripts/plugins.txt"; then
      rm -f -- "$target.disabled"
    fi
  done
}

install_hooks
[[ -f $scripts/plugins.txt ]] || require_in_image "$scripts/preinstalled-plugins.txt"
fetch_plugins
install_plugins
