# Prints each line of each fact after the name of the fact, and then what the files of the home show.
# The arguments are the entries of the home.
print_identity() {
  local file line entry
  for entry in "$@"; do echo "entry ${entry//$'\n'/ }"; done
  for file in "$home/$identity"/*; do
    [[ -f $file ]] || continue
    while IFS= read -r line; do printf '%s %s\n' "${file##*/}" "$line"; done <"$file"
  done
  if [[ -s $home/$copy/source ]]; then echo "from $(<"$home/$copy/source")"; fi
  if [[ -s $home/$copy/partial ]]; then echo "partial true"; fi
  if has_jobs; then echo "jobs true"; fi
  echo "written-by $(written_version)"
  echo "now $(date +%s)"
}
