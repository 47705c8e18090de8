name: Accept
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "47 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      CARGO_INCREMENTAL: "0"
      CARGO_PROFILE_DEV_DEBUG: "false"
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: helm/kind-action@v1
        with:
          cluster_name: accept
      - name: Give the node jenkube's image
        run: |
          docker build --tag jenkube.test/jenkube:tested .
          kind load docker-image jenkube.test/jenkube:tested --name accept
      - run: cargo xtask accept --context kind-accept --image jenkube.test/jenkube:tested
