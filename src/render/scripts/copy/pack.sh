# Reads what the claim has. Prints a report, what to remove and to make there, and the files it lacks.
store=${TMPDIR:-/tmp}/jenkube-copy
mkdir -p -- "$store"
[[ $3 != pause ]] || pause_jenkins "$1"
work=$(mktemp -d "$store/pack.XXXXXX")
trap 'rm -rf -- "$work"' EXIT
manifest "$2" >"$work/here" &
listing=$!
receive >"$work/there"
wait "$listing"

paths() { cut -z -d ' ' -f 3- | sorted -u; }
count() { tr -cd '\0' <"$1" | wc -c; }

# Prints its input in the pieces that `receive` reads.
send() {
  local length
  while true; do
    dd of="$work/piece" bs=4M count=1 iflag=fullblock status=none
    length=$(stat -c %s -- "$work/piece")
    echo "$length"
    ((length > 0)) || return 0
    cat -- "$work/piece"
  done
}

comm -z -23 "$work/here" "$work/there" >"$work/missing"
comm -z -13 "$work/here" "$work/there" >"$work/extra"
# Modes do not count, because some volumes have the same mode for everything.
sorted -m "$work/missing" "$work/extra" | all_but m | paths >"$work/differing"
# What was the same in the last pass has been sent, so the claim must have it.
touch -- "$store/last"
comm -z -12 "$store/last" "$work/missing" | all_but m | paths >"$work/lost"
printf '%s %s %s\0' "$(count "$work/differing")" "$(count "$work/lost")" "$(head -z -n 1 "$work/lost" | tr -d '\0')"

# A file that has changed stays until tar replaces it.
only f <"$work/here" | paths >"$work/all-files"
{
  only d l <"$work/extra" | paths
  only f <"$work/extra" | paths | comm -z -23 - "$work/all-files"
} | sorted -r | send
only d <"$work/missing" | paths | send
only l m <"$work/missing" | send
all_but d l m <"$work/missing" | paths >"$work/files"
mv -- "$work/here" "$store/last"

# BusyBox's tar fills the holes of a sparse file in, so such a file goes by itself.
entries -type f -size +1024k 2>/dev/null | sorted | comm -z -12 - "$work/files" |
  xargs -0r stat --printf '%s %b %Y %a\0%n\0' >"$work/large" 2>/dev/null || true
: >"$work/sparse"
while read -r -d '' size blocks time mode && IFS= read -r -d '' path; do
  ((blocks * 512 < size / 2)) || continue
  printf '%s\0' "$path" >>"$work/sparse"
  printf 'sparse %s %s\n%s\0' "$time" "$mode" "$path"
  { cat -- "$path" || true; } | send
done <"$work/large"

# A file that has changed or gone meanwhile makes tar fail. The next pass finds what did not arrive.
comm -z -23 "$work/files" "$work/sparse" >"$work/dense"
while mapfile -t -d '' -n 400 batch && ((${#batch[@]} > 0)); do
  echo archive
  { TAR_OPTIONS=--no-unquote tar -c -f - --no-recursion "${batch[@]}" </dev/null || true; } | send
done <"$work/dense"
echo end
