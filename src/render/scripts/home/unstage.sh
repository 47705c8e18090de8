# Deletes a restored home that no start has begun to swap in. The argument is the home.
set -euo pipefail
[[ ! -e $1/.jenkube-restore/kept ]] || exit 0
rm -f -- "$1/.jenkube-restore/ready"
rm -rf -- "$1/.jenkube-restore"
