#!/bin/sh
# Runs as root in a minimal Debian, and leaves /kit/vmlinux and /kit/initramfs.cpio.
# The server appends vm-init.sh and the agent to the initramfs.
set -eu
mkdir -p /kit /tmp/kernel/tree/modules /tmp/kernel/tree/bin
cd /tmp/kernel

# Unpacked, not installed: that would build a general initramfs that nothing needs.
architecture=$(dpkg --print-architecture)
package=$(apt-cache depends "linux-image-cloud-$architecture" | awk '/Depends: linux-image/ { print $2 }')
apt-get download "$package"
dpkg -x ./*.deb unpacked
[ -e unpacked/lib ] || ln -s usr/lib unpacked/lib
version=$(ls unpacked/lib/modules)
image=unpacked/boot/vmlinuz-$version

number_at() { od -An -t "u$2" -j "$1" -N "$2" "$image"; }
if [ "$architecture" = amd64 ]; then
  # Firecracker wants the ELF file. The boot protocol's header says where it lies, compressed,
  # followed by four bytes that hold its size.
  start=$((($(number_at 497 1) + 1) * 512 + $(number_at 584 4)))
  tail -c "+$((start + 1))" "$image" | head -c "$(($(number_at 588 4) - 4))" | zstd -d >/kit/vmlinux
else
  gzip -cdf "$image" >/kit/vmlinux
fi

depmod -b unpacked "$version"
modprobe -d unpacked -S "$version" --show-depends -a virtio_mmio virtio_pci virtio_blk virtio_console \
  virtio_balloon vmw_vsock_virtio_transport crc32c_generic ext4 overlay |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >modules
# Numbered, so that they load in the order of their dependencies.
count=10
while read -r module; do
  count=$((count + 1))
  xz -cdf "$module" >"tree/modules/$count-$(basename "$module" .xz)"
done <modules
cp /usr/bin/busybox tree/bin/
(cd tree && find . | cpio --quiet -o -H newc) >/kit/initramfs.cpio
chmod 644 /kit/*
cd /
rm -rf /tmp/kernel /var/lib/apt/lists/*
