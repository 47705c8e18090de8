#!/bin/bash
# What jenkube relies on in the official images' entry point.
set -euf
[[ -z ${PRE_CLEAR_INIT_GROOVY_D:-} ]] || rm -rf "$JENKINS_HOME/init.groovy.d"
touch "$COPY_REFERENCE_FILE_LOG"
cp -rn "$REF/." "$JENKINS_HOME/" || true
exec java -Djenkins.model.Jenkins.slaveAgentPort="$JENKINS_SLAVE_AGENT_PORT" ${JAVA_OPTS:-} \
  -jar /usr/share/jenkins/jenkins.war ${JENKINS_OPTS:-} "$@"
