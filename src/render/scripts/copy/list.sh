# Prints what the claim has so far. The next step gives read-only folders their modes back.
work=$(mktemp -d "$PWD/.jenkube-copy/list.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
entries -type d ! -perm -700 | xargs -0r chmod u+rwx
manifest "$2"
