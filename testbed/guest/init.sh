#!/busybox sh
# shellcheck shell=dash
# This is the init of the guest's initramfs. It loads the drivers, and hands over to the disk.
set -eu

for module in /modules/*.ko; do
  /busybox insmod "$module"
done
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs none /dev
/busybox mount -t ext4 -o noatime,noinit_itable /dev/vda /disk
/busybox cp -R /etc /disk/
exec /busybox switch_root /disk /usr/bin/bash /etc/node.sh
