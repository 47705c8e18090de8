#!/bin/bash
# This is the guest's process 1. It sets the machine up, and runs containerd and the kubelet.
set -eu
export PATH=/usr/sbin:/usr/bin

# Both programs take over a machine's cgroups and kernel settings, so they must run in the guest only.
if (($$ != 1)) || [[ ! -f /etc/node.sh ]]; then
  echo "This script is for the guest of \`cargo xtask accept\` alone." >&2
  exit 1
fi

mkdir -p /dev /proc /sys /run
mount -t proc none /proc
mount -t sysfs none /sys
mount -t cgroup2 none /sys/fs/cgroup
mount -t devtmpfs none /dev
mount -t tmpfs none /run
mount --make-rshared /
# runc copies itself for each container and each exec, unless it is on a read-only mount.
mount --bind -o ro /usr/sbin/runc /usr/sbin/runc

echo 'root:x:0:0::/root:/bin/bash' >/etc/passwd
echo '127.0.0.1 localhost' >/etc/hosts
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
busybox hostname localhost
busybox ip link set lo up
busybox ip link set eth0 up
busybox ip address add 10.0.255.15/16 dev eth0
busybox ip route add default via 10.0.255.2
# The Pods have addresses in QEMU's own subnet, so the node answers for them and needs no NAT.
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv4/conf/eth0/proxy_arp
seq -f /volumes/%g 0 "${volumes:?}" | xargs mkdir -p

# The daemons share one weight, as under systemd. Otherwise each of their threads outweighs all Pods.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/system
echo 20 >/sys/fs/cgroup/system/cpu.weight
echo $$ >/sys/fs/cgroup/system/cgroup.procs

# Collecting garbage less often makes each Go program several times faster here.
export GOGC=600
containerd --log-level=warn &
until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.5; done
kubelet --config=/etc/kubernetes/kubelet.yaml --kubeconfig=/etc/kubernetes/kubeconfig \
  --port="${kubelet_port:?}" --node-ip=10.0.255.15 --housekeeping-interval=60s &
# The guest ends with the first of the two.
wait -n
