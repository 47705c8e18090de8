# What compiles the project. conda-forge has no wasm target for 1.95, the oldest Rust that builds it.
channels: [conda-forge, nodefaults]
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - binaryen=121
  - nodejs=22
