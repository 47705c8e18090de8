#!/usr/bin/env bash
# The Jenkins container's default command: prepares the home, then starts Jenkins with the arguments.
set -euo pipefail

# As process 1, bash ends on a signal only through a trap, and runs the trap only during `wait`.
trap 'exit 143' TERM INT
interruptible() {
  "$@" &
  wait "$!"
}

# After an eviction, a Deployment starts the next Pod while the last still runs. Jenkins inherits the
# lock. A home that cannot be written is left for init.sh to explain.
if mkdir -p -- "${JENKINS_HOME:?}/.jenkube" 2>/dev/null && exec 9>>"$JENKINS_HOME/.jenkube/lock"; then
  flock -n 9 || {
    echo "Waiting for the lock on the Jenkins home, which another Pod holds."
    interruptible flock 9 || echo "This volume has no locks."
  }
fi

# The image's entry point would clear the hooks after init.sh has installed the one that locks Jenkins.
if [[ -n ${PRE_CLEAR_INIT_GROOVY_D:-} ]]; then
  rm -rf -- "${JENKINS_HOME:?}/init.groovy.d"
  unset PRE_CLEAR_INIT_GROOVY_D
fi

scripts=$(dirname -- "${BASH_SOURCE[0]}")
source "$scripts/certificates.sh"
interruptible bash "$scripts/init.sh"

# A JAVA_OPTS from a ConfigMap or a Secret could not be completed in the manifest. Later flags win.
if [[ ${JAVA_OPTS:-} != *jenkins.install.runSetupWizard* ]]; then
  JAVA_OPTS="$(<"$scripts/java-options") ${JAVA_OPTS:-}"
  export JAVA_OPTS
fi

# Kubernetes' Java client reads the proxy variables too, and refuses a `no_proxy` with a `*` in it.
if [[ ${https_proxy:-}${HTTPS_PROXY:-}${all_proxy:-}${ALL_PROXY:-} ]]; then
  direct=${KUBERNETES_SERVICE_HOST:-},${no_proxy:-${NO_PROXY:-}}
  export JAVA_OPTS="-Dno.proxy=${direct//[^[:alnum:].,:\/_-]/} ${JAVA_OPTS:-}"
fi

# Debian's images have the first, and Alpine's and UBI's the second.
for tini in /usr/bin/tini /sbin/tini; do
  if [[ -x $tini ]]; then
    exec "$tini" -s -- /usr/local/bin/jenkins.sh "$@"
  fi
done
exec /usr/local/bin/jenkins.sh "$@"
