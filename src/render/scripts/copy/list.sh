# Prints what the claim has so far.
work=$(mktemp -d "$PWD/.jenkube-copy/list.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
manifest "$work"
