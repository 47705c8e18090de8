#!/usr/bin/env bash
# Prepares the Jenkins home, new or used, and installs plugins. Its settings are the files beside it.
set -euo pipefail
shopt -s nullglob

scripts=$(dirname -- "${BASH_SOURCE[0]}")
home=${JENKINS_HOME:?must name the Jenkins home}
image_plugins=${REF:-/usr/share/jenkins/ref}/plugins
# `plugins`, the store, has the archives that were chosen; `installed` names those put into the home.
own=$home/.jenkube
war=${JENKINS_WAR:-/usr/share/jenkins/jenkins.war}

if [[ ${DEBUG_JENKINS_OPERATOR:-} == true ]]; then
  id
  # Names only: values may come from Secrets.
  compgen -e
  ls -la -- "$home" || true
fi

explain_unwritable_home() {
  echo "User $(id -u) cannot write to the Jenkins home, which has $(stat -c 'owner %u, group %g and mode %a' -- "$home")."
  if [[ ! -f $scripts/fs-group ]]; then
    echo "Set spec.master.securityContext.fsGroup."
  elif [[ $(stat -c %g -- "$home") != "$(<"$scripts/fs-group")" ]]; then
    echo "Kubernetes did not apply fsGroup to this volume, as it never does for hostPath or NFS."
    echo "Run 'chown -R $(id -u)' on the volume's folder, on the node or in an init container."
  else
    echo "fsGroup is in effect, so the volume is read-only or full, or holds another user's files."
    echo "After a change of runAsUser, set spec.master.securityContext.fsGroupChangePolicy to Always."
  fi
}

refuse_less_than_the_whole_home() {
  local partial=$home/$copy/partial
  if [[ -e $partial && ! -s $partial ]]; then
    echo "The old Pod went away while its home was being copied here, so some files may be missing." >&2
  fi
  [[ ! -f $scripts/allow-downgrade ]] || return 0
  if [[ -s $partial ]]; then
    echo "jenkube: FAILED to start: this is an unfinished copy. The whole home is on the claim $(<"$partial")." >&2
  elif [[ $(fact moved) && $(fact jenkins) == "$name" ]]; then
    echo "jenkube: FAILED to start: this is an older copy. The home has moved to the claim $(fact moved)." >&2
  else
    return 0
  fi
  echo "Name that claim in the spec. To start on this copy, set spec.lifecycle.allowDowngrade to true." >&2
  exit 1
}

jenkins_version() {
  unzip -p "$war" META-INF/MANIFEST.MF | sed -n 's|^Jenkins-Version: \([0-9.]*\).*|\1|p'
}

# An older Jenkins drops the settings that it does not know. The arguments are a folder and its name.
refuse_a_downgrade() {
  [[ ! -f $scripts/allow-downgrade ]] || return 0
  local written
  written=$(home=$1 written_version)
  if [[ $written && $running ]] && ! printf '%s\n' "$written" "$running" | sort -C -V; then
    echo "jenkube: FAILED to start: this is Jenkins $running, and Jenkins $written last wrote $2." >&2
    echo "Use an image with $written or later, or set spec.lifecycle.allowDowngrade to true." >&2
    checkpoint_names | tail -n 1 | sed 's/.*/To undo the last upgrade, set spec.lifecycle.rollbackTo to &./' >&2
    exit 1
  fi
}

install_hook() {
  # A volume that was mounted there, as by the official chart, leaves an empty folder of root's.
  [[ -w $home/init.groovy.d ]] || { rmdir -- "$home/init.groovy.d" && mkdir -- "$home/init.groovy.d"; }
  rm -f -- "$home"/init.groovy.d/{createOperatorUser,jenkubeConfigure}.groovy "$home/scripts/init.sh"
  cp -- "$scripts/../init-configuration/jenkubeConfigure.groovy" "$home/init.groovy.d/"
  cp -- "$scripts/init.sh" "$home/scripts/"
  chmod +x -- "$home/scripts/init.sh"
}

source "$scripts/home.sh"
source "$scripts/checkpoints.sh"
source "$scripts/way-back.sh"
source "$scripts/plugins.sh"

[[ ! -s $restored/ready ]] || swap_in_the_restored_home
if ! mkdir -p -- "$home"/{init.groovy.d,scripts,plugins} "$own/plugins" || [[ ! -w $home || ! -w $own || ! -w $home/plugins ]]; then
  explain_unwritable_home >&2
  exit 1
fi
name=$(<"$scripts/jenkins-name")
running=$(jenkins_version 2>/dev/null || true)
refuse_less_than_the_whole_home
roll_back_if_asked
refuse_a_downgrade "$home" "the home"
checkpoint_a_new_release
# Jenkins starts on a full disk too, so that an administrator can delete builds.
note_the_start "$name" "$running" || echo "The identity of the home could not be written." >&2
touch -- "$own/installed"
install_hook
if [[ ! -f $scripts/plugins.txt ]]; then
  use_preinstalled_plugins
  install_plugins
elif [[ -f $own/settled && $(<"$own/settled") == "$(plugin_files)" ]]; then
  echo "The plugins at hand suffice, so nothing is downloaded: they are those of the last start."
else
  choose_plugins
  enable_listed_plugins
  install_plugins
  plugin_files >"$own/settled" || true
fi
forget_versions_of_the_image
