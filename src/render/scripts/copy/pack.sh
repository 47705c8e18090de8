# Reads what the claim has. Prints a report, the paths to remove there, and an archive of the rest.
store=${TMPDIR:-/tmp}/jenkube-copy
mkdir -p -- "$store"
work=$(mktemp -d "$store/pack.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
manifest "$work" >"$work/here" &
receive >"$work/there"
wait $!
paths() { cut -z -d ' ' -f 3- | sort -z -u -S 8M -T "$work"; }
count() { tr -cd '\0' <"$1" | wc -c; }
comm -z -3 "$work/here" "$work/there" | paths >"$work/differing"
comm -z -23 "$work/here" "$work/there" >"$work/missing"
# What was the same in the last pass has been sent, so the claim must have it.
touch -- "$store/last"
comm -z -12 "$store/last" "$work/missing" | paths >"$work/lost"
printf '%s %s %s\0' "$(count "$work/differing")" "$(count "$work/lost")" "$(head -z -n 1 "$work/lost" | tr -d '\0')"
comm -z -13 "$work/here" "$work/there" | paths
printf '\0'
# Links are always sent. So are folders, last, because one may be read-only.
entries -type d 2>/dev/null | sort -z -S 8M -T "$work" >"$work/folders" || true
{
  paths <"$work/missing" | comm -z -23 - "$work/folders"
  entries -type l 2>/dev/null || true
  sort -z -r -S 8M -T "$work" "$work/folders"
} >"$work/sent"
mv -- "$work/here" "$store/last"
# Status 1 is for a file that changed meanwhile, which the next pass sends again.
if [[ $(tar --version 2>&1) == *GNU* ]]; then
  tar -c -f - --no-recursion --ignore-failed-read --null -T "$work/sent" || (($? == 1))
else
  tr '\0' '\n' <"$work/sent" >"$work/lines"
  tar -c -f - --no-recursion -T "$work/lines" || (($? == 1))
fi
