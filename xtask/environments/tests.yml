# What the tests and benchmarks run.
channels: [conda-forge, nodefaults]
dependencies:
  - kubernetes-server=1.34
  - kubernetes-client=1.34
  - etcd
  - kustomize
  - kubernetes-helm=4
  - openjdk=21
  - bubblewrap
  - openssl
  - socat
  - unzip
  - time
  - lua
  - actionlint
  - shellcheck
  - restic=0.18
  - rclone
  - jq
