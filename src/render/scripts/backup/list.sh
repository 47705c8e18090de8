
list_backups
cat "$list"
