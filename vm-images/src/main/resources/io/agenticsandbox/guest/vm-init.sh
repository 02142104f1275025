#!/bin/busybox sh
# shellcheck shell=dash
# The first process of a VM: mounts the sandbox's file systems and becomes the agent.
set -eu
trap 'echo "sandbox: the step above failed while the machine was set up"; busybox reboot -f' EXIT
/bin/busybox --install -s /bin
export PATH=/bin

mkdir -p /dev /image /tools /disk /root /cgroup /proc
mount -t devtmpfs -o nosuid dev /dev
mount -t proc proc /proc
for module in /modules/*; do
  insmod "$module" 2>/dev/null || true # The operator's own kernel has its drivers built in.
done
rm -r /modules
mount -t ext4 -o ro,nosuid,nodev /dev/vda /image
journal=,commit=1
[ ! -e /builds ] || journal= # A copy of the image has none.
mount -t ext4 -o "nosuid,nodev,noatime,noinit_itable$journal" /dev/vdb /disk
# A machine that is killed loses what it had not written out, so that should be little.
echo 100 >/proc/sys/vm/dirty_expire_centisecs
echo 100 >/proc/sys/vm/dirty_writeback_centisecs

read_only() {
  mount --bind "$1" "$2"
  mount -o remount,bind,ro "$2"
}

# Root may have left a link where a mount goes.
make_mount_point() {
  [ "${1%/*}" = "$1" ] || make_mount_point "${1%/*}"
  [ ! -L "$1" ] || rm "$1"
  mkdir -p "$1"
}

if [ -e /builds ]; then
  # The disk is a copy of the image, for root to change.
  mount --bind /disk /root
elif grep -qw overlay /proc/filesystems; then
  # Without redirects and metadata copies, the upper layer holds each change whole.
  mkdir -p /disk/system /disk/work /dev/.upper
  mount -t overlay -o nosuid,nodev,redirect_dir=off,metacopy=off,index=off \
    -o lowerdir=/image,upperdir=/disk/system,workdir=/disk/work root /root
  read_only /disk/system /dev/.upper
else
  # Each entry of the image is mounted on an empty root, so mount points exist whatever it holds.
  mount -t tmpfs -o mode=755 root /root
  is_read_only=1
fi
cd /root
for folder in dev proc sys tmp workspace home/sandbox .sandbox; do make_mount_point $folder; done
while read -r _ target _; do make_mount_point ".$target"; done </mounts
for entry in ${is_read_only:+/image/*}; do
  name=${entry##*/}
  if [ -e "$name" ] || [ "$name" = lost+found ]; then
    continue
  elif [ -d "$entry" ] && [ ! -L "$entry" ]; then
    mkdir "$name"
    mount --bind "$entry" "$name"
  else
    cp -a "$entry" .
  fi
done
for folder in workspace home/sandbox tmp; do
  [ ! -e /builds ] || break
  if [ ! -d /disk/$folder ]; then
    mkdir -p /disk/$folder
    [ ! -d /image/$folder ] || cp -a /image/$folder/. /disk/$folder
    chown 1000:1000 /disk/$folder
  fi
  mount --bind /disk/$folder $folder
done
[ ! -d /image/.sandbox ] || read_only /image/.sandbox .sandbox
while read -r device target access; do
  if [ "$target" = /.sandbox ]; then
    mount -t ext4 -o ro,nosuid,nodev "$device" /tools
    read_only /tools/.sandbox .sandbox
    continue
  fi
  make_mount_point ".$target"
  [ "$access" = ro ] || access=rw,noinit_itable,commit=1 # Read-only data has no journal.
  mount -t ext4 -o "$access,nosuid,nodev" "$device" ".$target"
done </mounts
rm /dev/vd* # Root cannot make them again.
mount --bind /proc proc
mount --rbind /dev dev
mount -t sysfs -o ro sys sys
mkdir dev/pts dev/shm
mount -t devpts pts dev/pts
mount -t tmpfs -o nosuid,nodev shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
[ -z "${is_read_only:-}" ] || mount -o remount,ro /root
hostname sandbox
ip link set lo up
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start # The agent answers DNS, and stands in on 443.

# The same limits and counters as a container has. The margin keeps the kernel itself alive.
mount -t cgroup2 cgroup /cgroup
echo '+memory +pids' >/cgroup/cgroup.subtree_control
mkdir /cgroup/sandbox
echo 512 >/cgroup/sandbox/pids.max
awk '/MemAvailable/ { print $2 - 8192 "K" }' /proc/meminfo >/cgroup/sandbox/memory.max
echo $$ >/cgroup/sandbox/cgroup.procs
read_only /cgroup/sandbox sys/fs/cgroup
for path in sys irq bus sysrq-trigger; do
  [ ! -e /proc/$path ] || read_only /proc/$path proc/$path
done
# Otherwise root could leave the chroot, and reach what is mounted outside it.
mount --move . /

# shellcheck source=/dev/null
. /agent-command
