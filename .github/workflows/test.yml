name: Test
on:
  push:
    branches: ["**"]
  pull_request:
  schedule:
    - cron: "17 2 * * *"
  workflow_call:
    inputs:
      full:
        type: boolean
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    env:
      CARGO_INCREMENTAL: "0"
      CARGO_PROFILE_DEV_DEBUG: "false"
      FULL: ${{ inputs.full || github.event_name == 'schedule' }}
    steps:
      # The tests of an upgrade build the earlier releases from their commits.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow the user namespaces in which the tests run a Pod's containers
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get update -qq && sudo apt-get install --yes busybox promtool
      - name: Run the tests
        run: |
          if [[ $FULL == true ]]; then
            cargo xtask test --full
          else
            cargo xtask test
          fi
