# Gives a home its identity, notes facts in it, and prints it.
# Arguments: the home, `serving` if Jenkins is up in it or else `idle`, and then names and values.
set -euo pipefail
home=$1
if [[ $2 == serving ]]; then
  create_identity
  end_the_copy
elif ! is_empty; then
  create_identity
fi
shift 2
while (($# > 0)) && [[ $(fact id) ]]; do
  case $1 in
    restores) add_fact "$1" "$(date +%s) $2" ;;
    created) [[ $(fact created) ]] || set_fact "$1" "$2" ;;
    *) set_fact "$1" "$2" ;;
  esac
  shift 2
done
shopt -s nullglob
cd -- "$home"
print_identity *
