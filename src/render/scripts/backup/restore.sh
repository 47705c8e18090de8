
# Restores a backup beside the home, for the next start to swap in.
# Arguments: the backup, and the newest version of Jenkins that may have written it, if any. Then, for a home that
# may have a history: a name for the restore, and for how many seconds that start may come.
stage=$home/.jenkube-restore
if [ $# = 2 ]; then
  if [ -e "$home/config.xml" ] || has_jobs || [ -e "$home/.jenkube-copy" ] || [ -e "$stage/kept" ]; then
    echo "The home has a history, so nothing is restored."
    exit
  fi
elif [ -e "$stage/kept" ]; then
  fail 22 "an earlier restore is half done, and the next start of Jenkins finishes it."
fi

list_backups
# A backup of an empty home, or one that is incomplete, is the latest only if there is no other.
# Another Jenkins' backup never replaces a history unless it is named.
chosen=$(jq -r -s --arg wanted "$1" --arg own "$jenkins" --arg history "${3:-}" '
  (map(.jenkins) | unique) as $all
  | (if $wanted != "latest" then $wanted elif ($all | length) == 1 and $history == "" then $all[0] else $own end) as $name
  | map(select(.jenkins == $name or .id == $name[:8]))
  | (map(select(.complete and .jobs > 0)) | last) // last // empty
  | "\(.id) \(.bytes) \(.time[:19]) \(.jenkins) \(.version)"' "$list")
if [ ! "$chosen" ]; then
  names=$(jq -r -s 'map(.jenkins) | unique | join(", ")' "$list")
  fail 24 "no backup is meant by '$1'. Name a backup's ID, or one of the Jenkins in the repository: ${names:-there is none}."
fi
read -r id bytes time source version <<END
$chosen
END
if [ "$2" ] && [ "$version" ] && [ "$(printf '%s\n' "$2" "$version" | sort -V | tail -n 1)" != "$2" ]; then
  fail 25 "the backup $id is of Jenkins $version, and the spec has $2. Use an image with $version or later."
fi

trap '[ $? = 0 ] || rm -rf "$stage"' EXIT
rm -f "$stage/ready"
rm -rf "$stage"
free=$(df -Pk "$home" | awk 'END { print $4 }')
if [ "$((bytes / 1024))" -gt "$free" ]; then
  fail 26 "the backup $id has $((bytes / 1048576)) MiB, and the home's disk has $((free / 1024)) MiB free. Raise spec.persistence.size."
fi
echo "Restoring the backup $id of $source, made at ${time}Z."
run restic restore "$id" --no-lock --sparse --exclude-xattr '*' --target "$stage/files" ||
  explain $? "restic cannot restore the backup $id: the backup is damaged, or the home's disk is full. Name another backup."
sync -f "$stage"
echo "${3:-$id} $((${4:+$(date +%s) + $4} + 0))" >"$stage/.ready"
mv "$stage/.ready" "$stage/ready"
