#!/usr/bin/env bash
# Prepares the Jenkins home and installs plugins. Its settings are the files beside it.
set -euo pipefail
shopt -s nullglob

scripts=$(dirname -- "${BASH_SOURCE[0]}")
home=${JENKINS_HOME:?must name the Jenkins home}
mkdir -p -- "$home/init.groovy.d" "$home/scripts"

if [[ ${DEBUG_JENKINS_OPERATOR:-} == true ]]; then
  id
  # Names only: values may come from Secrets.
  compgen -e
  ls -la -- "$home"
fi

rm -f -- "$home/init.groovy.d/createOperatorUser.groovy"
for hook in "$scripts"/../init-configuration/*.groovy; do
  cp -f -- "$hook" "$home/init.groovy.d/"
done
cp -f -- "$scripts/init.sh" "$home/scripts/"
chmod +x -- "$home/scripts/init.sh"

if [[ -f $scripts/plugins.txt ]]; then
  # One run for all plugins, so that their dependencies are resolved together.
  jenkins-plugin-cli --verbose --latest "$(<"$scripts/latest-plugins")" --plugin-file "$scripts/plugins.txt" && exit
  status=$?
  echo "If a plugin needs a newer version of a base plugin, pin that in spec.master.basePlugins." >&2
  exit "$status"
fi

# Looks at the files first, because the plugin tool needs the update center even to list them.
is_installed() {
  local archives=("${REF:-/usr/share/jenkins/ref}/plugins/$1".[jh]pi)
  ((${#archives[@]} > 0)) && return
  listed=${listed-$(jenkins-plugin-cli --list 2>&1 || true)}
  [[ $'\n'$listed == *$'\n'"$1 "* ]]
}

status=0
while IFS= read -r plugin; do
  if ! is_installed "$plugin"; then
    echo "skipPlugins is set, but the image lacks the base plugin $plugin" >&2
    status=1
  fi
done <"$scripts/preinstalled-plugins.txt"
exit "$status"
