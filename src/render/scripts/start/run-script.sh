#!/usr/bin/env bash
# Has the running Jenkins run the Groovy on standard input, and prints what that printed.
# An argument gives the script's length in bytes, for a client that cannot close its input.
set -euo pipefail

inbox=/tmp/jenkube-inbox
if [[ ! -d $inbox ]]; then
  echo "This Jenkins has not started, or started without jenkube's hook." >&2
  exit 69
fi
request=$(mktemp -d "$inbox/new.XXXXXXXX")
id=${request##*.}
trap 'rm -rf -- "$inbox"/*."$id"' EXIT

if (($# == 0)); then
  cat >"$request/script"
else
  timeout 60 head -c "$1" >"$request/script"
  # Half a script must not run.
  (($(stat -c %s -- "$request/script") == $1))
fi
mv -- "$request" "$inbox/ready.$id"

deadline=$((SECONDS + 15))
until [[ -d $inbox/done.$id ]]; do
  if ((SECONDS > deadline)) && mv -- "$inbox/ready.$id" "$request" 2>/dev/null; then
    echo "Jenkins did not take the script within 15 s." >&2
    exit 75
  fi
  sleep 0.05
done
cat -- "$inbox/done.$id/output"
