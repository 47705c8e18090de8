
# Makes a backup, and prunes the earlier ones of this very home. The arguments are restic's --exclude options.
cd "$home"
if [ -e .jenkube-copy/partial ] || [ -e .jenkube-restore/kept ] || [ -e .jenkube/checkpoints/.rollback ]; then
  fail 22 "the home is being copied, restored or rolled back. Back up again once Jenkins has started."
fi
if [ ! -e config.xml ] && ! has_jobs; then
  fail 22 "the home is empty. Back up again once Jenkins has started."
fi
# A home has no identity until a start or jenkube has given it one.
id=$(cat .jenkube/identity/id 2>/dev/null || echo unidentified)
version=$(sed -n 's|^  <version>\([0-9][0-9.]*\).*|\1|p' config.xml 2>/dev/null || true)
jobs=$(find jobs/ -mindepth 2 -maxdepth 2 -name config.xml 2>/dev/null | wc -l)

if ! reach cat config --no-lock; then
  echo "This is the first backup, so the repository is made."
  reach init || explain 10
fi
run restic unlock --quiet || explain $? "restic cannot write to the repository."
status=0
run restic backup . --host "$id" --tag "jenkube,jenkins=$jenkins,version=$version,jobs=$jobs" --retry-lock 20s "$@" || status=$?
if [ "$status" = 3 ]; then
  run restic tag --quiet --add incomplete --host "$id" --tag "jenkins=$jenkins" latest || true
  fail 3 "the files above cannot be read, so the backup is incomplete. Make them readable, or exclude them."
fi
[ "$status" = 0 ] || explain "$status" "restic cannot write the backup. If the repository's disk is full, enlarge it."

# A home that has lost its jobs must not push out the backups that have them.
has_jobs || exit 0
# shellcheck disable=SC2086 # It holds several options.
run restic forget --quiet --prune --host "$id" --tag "jenkins=$jenkins" --group-by '' --keep-within 1d $JENKUBE_KEEP || status=$?
case $status in
  0) ;;
  11) echo "Another restic uses the repository, so old backups are pruned the next time." ;;
  *) fail 23 "the backup is made, but restic cannot prune old ones. Run 'restic check'." ;;
esac
