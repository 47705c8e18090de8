# Apart from the rest, because both versions are called `helm`.
channels: [conda-forge, nodefaults]
dependencies:
  - kubernetes-helm=3
