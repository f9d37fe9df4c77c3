#!/bin/sh
# Makes systemd PID 1 of a throwaway root. Only machine.py runs this, in namespaces of its own.
# Arguments: a folder that holds the /etc to use, the checkout, and a folder of wheels.
set -eu
[ $$ = 1 ] || { echo "not in a PID namespace of its own" >&2; exit 1; }
seed=$1 checkout=$2 wheels=$3 root=$1/root

read_only() {
    mount --bind "$1" "$2"
    mount -o remount,bind,ro "$2"
}

mount --make-rprivate /
mkdir "$root"
mount -t tmpfs -o mode=755 tmpfs "$root"
cd "$root"
mkdir -p dev home old opt proc root run src srv sys usr var/lib var/log wheels
mkdir -m 1777 tmp var/tmp
cp -a "$seed/etc" etc
for link in bin lib lib64 sbin; do ln -s usr/$link $link; done
read_only /usr usr
mount -t tmpfs -o mode=755 tmpfs usr/local
mkdir usr/local/bin
read_only "$checkout" src
read_only "$wheels" wheels

mount -t proc proc proc
read_only proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
for device in full null random tty urandom zero; do
    cp -a /dev/$device dev/
done
mkdir dev/pts dev/shm  # PrivateDevices= needs these
mount -t devpts -o newinstance devpts dev/pts
ln -s pts/ptmx dev/ptmx

pivot_root . old
cd /
umount -l old
mount --make-rshared /
exec setpriv --bounding-set -sys_boot,-sys_module,-sys_time env -i container=trial \
    SYSTEMD_LOG_TARGET=journal \
    SYSTEMD_UNIT_PATH=/etc/systemd/system SYSTEMD_GENERATOR_PATH=/none \
    SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none /lib/systemd/systemd --unit=multi-user.target
