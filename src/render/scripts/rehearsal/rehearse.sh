#!/usr/bin/env bash
# Starts the new Jenkins on an empty home, and leaves the verdict for report.sh.
# Arguments: `seeded` to wait for the old home's plugins, or `empty`; then the Jenkins container's command.
set -uo pipefail

work=${JENKINS_HOME:?}/.jenkube-rehearsal
mkdir -p -- "$work"/{ref,none}
[[ $1 == seeded ]] || touch -- "$work/started"
until [[ -e $work/started ]]; do sleep 0.2; done
shift

# No job, Groovy or Configuration as Code of the image's or an init container's may run.
# The check of a backup has its jobs in .jenkube-restore, and its hook ends Jenkins before any can run.
rm -rf -- "$JENKINS_HOME"/{jobs,init.groovy.d} "$JENKINS_HOME"/.jenkube-restore/files/init.groovy{,.d}
image_plugins=${REF:-/usr/share/jenkins/ref}/plugins
[[ ! -d $image_plugins ]] || cp -RL -- "$image_plugins" "$work/ref/"
export REF=$work/ref JENKUBE_REHEARSAL=$work
export JAVA_OPTS="${JAVA_OPTS:-} -Dcasc.jenkins.config=$work/none"

"$@" 2>&1 | tee -- "$work/log"

if [[ ! -e $work/verdict ]]; then
  option=$(sed -n -e "s/^Unrecognized VM option '\(.*\)'.*/option \1/p" \
    -e 's/^Unrecognized option: \(.*\)/option \1/p' -- "$work/log" | head -n 1)
  {
    echo failed
    cat -- "$work/subject" 2>/dev/null || echo "$option"
    # The plugin tool ends with the line `Done`, and nothing up to that line is the cause.
    sed -n -e 'H; /^Done$/ { s/.*//; h; }' -e '$ { x; p; }' -- "$work/log" |
      grep -v -e '^Picked up' -e '^[[:space:]]*at ' -e '^$' | tail -n 6
  } >"$work/verdict"
fi
touch -- "$work/ended"
exec sleep 86400
