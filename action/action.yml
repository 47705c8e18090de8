name: jenkube plan
description: Comments on a pull request with what its change will do to Jenkins
inputs:
  spec:
    description: The path of the spec, of a folder of specs, or of a Kustomize overlay
    required: true
  applied-with:
    description: "`jenkube` for apply or the controller; `manifests` for kubectl, Helm, Kustomize or the Argo CD plugin"
    default: jenkube
  token:
    description: A token that may write to pull requests
    default: ${{ github.token }}
outputs:
  restarts:
    description: "`true` if Jenkins restarts"
    value: ${{ steps.plan.outputs.restarts }}
runs:
  using: composite
  steps:
    - name: Install the release that this action is used at
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPOSITORY: ${{ github.action_repository }}
        TAG: ${{ github.action_ref }}
      run: '"$GITHUB_ACTION_PATH/install.sh"'
    - name: Plan, and comment
      id: plan
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        SPEC: ${{ inputs.spec }}
        APPLIED_WITH: ${{ inputs.applied-with }}
        BASE: ${{ github.event.pull_request.base.sha }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: '"$GITHUB_ACTION_PATH/comment.sh"'
