# Stops each Java process of the home $1, so that Jenkins saves nothing behind the last pass. They go
# on 30 s after this script has ended, unless the next pass has taken over, and after 4 minutes at most.
pause_jenkins() {
  local process processes=() waited=0
  for process in /proc/[0-9]*; do
    if [[ $(cat -- "$process/comm" 2>/dev/null) == java ]] &&
      tr '\0' '\n' 2>/dev/null <"$process/environ" | grep -xF -- "JENKINS_HOME=$1" >/dev/null; then
      processes+=("${process#/proc/}")
    fi
  done
  ((${#processes[@]} > 0)) || return 0
  echo $$ >"$store/paused-by"
  (
    trap '' HUP
    while kill -0 $$ && ((waited++ < 210)); do sleep 1; done
    sleep 30
    [[ $(cat -- "$store/paused-by") =~ ^($$)?$ ]] && kill -CONT "${processes[@]}"
  ) </dev/null >/dev/null 2>&1 &
  kill -STOP "${processes[@]}" || true
}
