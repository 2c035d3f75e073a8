#!/usr/bin/env bash
# Writes FOLDER/node.qcow2, which boots with BIOS and with UEFI. Its second partition is FOLDER/base.raw. Needs no loop device.
# Usage: bootable.sh FOLDER
set -euo pipefail

out=$1
disk=$out/disk.tmp esp=$out/esp.tmp
cat >"$out/grub.cfg" <<'END'
set root=(hd0,msdos2)
linux /vmlinuz root=/dev/vda2 rw console=ttyS0 mitigations=off quiet
initrd /initrd.img
boot
END
grub-mkimage --format=i386-pc --config="$out/grub.cfg" --prefix=/ --output="$out/core.img" biosdisk part_msdos ext2 linux boot
grub-mkimage --format=x86_64-efi --config="$out/grub.cfg" --prefix=/ --output="$out/BOOTX64.EFI" part_msdos ext2 linux boot
mformat -i "$esp" -C -T 30720 -h 64 -s 32 ::
mmd -i "$esp" ::EFI ::EFI/BOOT
mcopy -i "$esp" "$out/BOOTX64.EFI" ::EFI/BOOT/
truncate --size=$((16 + 4096))M "$disk"
printf '1MiB,15MiB,ef\n16MiB,,83,*\n' | sfdisk --quiet "$disk"
put() { dd if="$1" of="$disk" conv=notrunc,sparse status=none "${@:2}"; }
put /usr/lib/grub/i386-pc/boot.img bs=440 count=1
put "$out/core.img" bs=512 seek=1
put "$esp" bs=1M seek=1
put "$out/base.raw" bs=1M seek=16
qemu-img convert -O qcow2 "$disk" "$out/node.tmp"
rm "$disk" "$esp"
mv "$out/node.tmp" "$out/node.qcow2"
