# Two folders down, because Helm 3 loads no plugin at all once it sees this format.
apiVersion: v1
name: jenkube-render
version: 0.3.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: node
      args: ["${HELM_PLUGIN_DIR}/post-render.cjs"]
