# Connects a container's network to the test's, then runs its command. The first argument lists its ports.
for port in $1; do
  socat "UNIX-LISTEN:/run/pod/$port,fork,unlink-early" "TCP:127.0.0.1:$port,nodelay" 2>/dev/null &
done
socat TCP-LISTEN:18080,bind=127.0.0.1,fork,backlog=128 UNIX-CONNECT:/run/outside/updates 2>/dev/null &
socat TCP-LISTEN:3128,bind=127.0.0.1,fork,backlog=128 UNIX-CONNECT:/run/outside/proxy 2>/dev/null &
for socket in /run/pod/services/*_*; do
  route=${socket##*/}
  [[ ! -S $socket ]] || socat "TCP-LISTEN:${route#*_},bind=${route%_*},fork,backlog=128,nodelay" "UNIX-CONNECT:$socket" 2>/dev/null &
done
shift
# The end of standard input stands for the kubelet's SIGTERM.
(read -r; kill -TERM $$) <&0 &
exec "$@" </dev/null
