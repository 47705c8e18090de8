#!/usr/bin/env bash
# Puts the command of a release on the job's PATH.
set -euo pipefail
cd "$(mktemp -d "$RUNNER_TEMP/jenkube.XXXXXX")"
case "$RUNNER_OS-$RUNNER_ARCH" in
  Linux-X64) platform=linux-amd64 ;;
  Linux-ARM64) platform=linux-arm64 ;;
  *) echo "The jenkube Action runs on Linux with X64 or ARM64, and this runner has $RUNNER_OS with $RUNNER_ARCH." >&2 && exit 1 ;;
esac
gh release download "$TAG" --repo "$REPOSITORY" --pattern "jenkube-*-$platform.tar.gz" --pattern SHA256SUMS
sha256sum --check --ignore-missing SHA256SUMS
tar -xzf jenkube-*-"$platform".tar.gz
echo "$PWD" >>"$GITHUB_PATH"
