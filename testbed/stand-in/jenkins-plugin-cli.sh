#!/bin/bash
# Like the official script, it has xargs split JAVA_OPTS.
mapfile -t options < <(xargs -r -n 1 printf '%s\n' <<<"${JAVA_OPTS:-}")
exec java "${options[@]}" -jar /opt/jenkins-plugin-manager.jar "$@"
