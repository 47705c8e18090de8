# The older format, which both Helm 3 and Helm 4 load.
name: jenkube
version: 0.3.0
usage: expand the Jenkins resources of a chart, and see what an upgrade will do
description: Runs Helm with each Jenkins resource expanded into its manifests
# Not `platformCommand` with `args`, which Helm before 3.18 refuses.
command: node ${HELM_PLUGIN_DIR}/plugin.cjs
