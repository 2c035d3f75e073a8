# Runs libvirtd as the first process of new mount and PID namespaces, so that it sees none of this machine's
# libvirt state, and every QEMU ends with it. $1 is its folder. Each line of input is a command to run there.
set -e
dir=$1
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /run
mkdir /run/lock /run/sshd
for folder in /etc /var/lib /var/log /var/cache; do
  mkdir -p /run/overlay$folder/upper /run/overlay$folder/work
  mount -t overlay -o lowerdir=$folder,upperdir=/run/overlay$folder/upper,workdir=/run/overlay$folder/work overlay $folder
  # These outlast a reboot of the host.
  mkdir -p $folder/libvirt "$dir$folder"
  mount --bind "$dir$folder" $folder/libvirt
done
getent passwd libvirt-qemu >/dev/null || useradd --system --user-group libvirt-qemu

# Without /dev/kvm, guests are emulated on every machine.
mkdir /run/dev
mount -t tmpfs tmpfs /run/dev
mkdir /run/dev/net /run/dev/pts /run/dev/shm
for device in null zero full random urandom net/tun; do
  touch /run/dev/$device
  mount --bind /dev/$device /run/dev/$device
done
mount -t devpts -o newinstance,ptmxmode=666 devpts /run/dev/pts
ln -s pts/ptmx /run/dev/ptmx
ln -s /proc/self/fd /run/dev/fd
mount --move /run/dev /dev

virtlogd </dev/null &
set +e
# In a subshell, so that the first process waits, and so reaps the QEMUs that libvirtd has ended.
(while read -r command; do eval "$command" </dev/null; done)
exit
