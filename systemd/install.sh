#!/bin/sh
# Installs, upgrades or removes recognd as a service, on Debian or 64-bit Raspberry Pi OS.
set -eu
umask 022

USAGE="usage: sudo $0                   install or upgrade
       sudo $0 remove            remove, keeping the gallery, the settings and the accounts
       sudo $0 remove --purge    remove those too"
VENV=/opt/recognd
LINK=/usr/local/bin/recognd
CONFIG=/etc/recognd/recognd.toml
STATE=/var/lib/recognd
UNITS=/etc/systemd/system
SYSUSERS=/etc/sysusers.d/recognd.conf
PYTHON=/usr/bin/python3  # the service cannot see one in /home or /root

fail() {
    echo "recognd: $*" >&2
    exit 1
}

check_system() {
    [ "$(id -u)" = 0 ] || fail "run this with sudo"
    [ -d /run/systemd/system ] || fail "systemd is not running here; use 'make install' instead"
    [ ! -e $VENV ] || [ -f $VENV/pyvenv.cfg ] || fail "$VENV is in the way; move it"
}

install_program() {
    [ "$(getconf LONG_BIT)" = 64 ] || fail "a 64-bit system is needed, for OpenCV"
    if ! $PYTHON -c 'import ensurepip' 2>/dev/null; then
        apt-get update -qq
        apt-get install -y -qq python3-venv
    fi
    $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Python 3.11 or newer is needed, as in Debian 12"
    echo "Installing into $VENV"
    if [ -d /usr/lib/python3/dist-packages/picamera2 ]; then  # which only apt can install
        $PYTHON -m venv --system-site-packages $VENV
    else
        $PYTHON -m venv $VENV
    fi
    $VENV/bin/pip install --quiet --no-cache-dir '.[fleet,heic,metrics,mqtt,plots,samples,web]'
    ln -sf $VENV/bin/recognd $LINK
}

install_accounts_and_files() {
    install -D -m 644 systemd/recognd.sysusers $SYSUSERS
    systemd-sysusers $SYSUSERS
    install -d -m 700 -o recognd -g recognd-events $STATE
    [ -e $CONFIG ] || install -D config/recognd.toml $CONFIG
    chown root:recognd $CONFIG
    chmod 640 $CONFIG
}

fetch_models() {
    setpriv --reuid recognd --regid recognd-events --groups recognd \
        $VENV/bin/recognd --config $CONFIG models fetch ||
        echo "Going on without the downloads. To try again: sudo recognd models fetch"
}

start_service() {
    if [ -e $UNITS/recognd.service ]; then first=false; else first=true; fi
    install -m 644 systemd/*.service $UNITS
    systemctl daemon-reload
    if $first; then
        systemctl enable --now recognd.service
        echo "recognd is running. Add a camera to $CONFIG, then run:"
        echo "  sudo systemctl reload recognd && sudo recognd doctor"
    else
        (cd systemd && systemctl try-restart -- *.service)
        echo "recognd is upgraded, and is $(systemctl is-active recognd.service || true)."
    fi
}

remove() {
    for unit in systemd/*.service; do
        unit=${unit##*/}
        [ ! -e "$UNITS/$unit" ] || systemctl disable --now "$unit"
        rm -f "$UNITS/$unit"
    done
    systemctl daemon-reload
    rm -rf $VENV $LINK $SYSUSERS /run/recognd /var/cache/recognd
}

purge() {
    rm -rf $STATE "${CONFIG%/*}"
    for unit in systemd/*.service; do
        rm -rf "$UNITS/${unit##*/}.d"
    done
    ! getent passwd recognd >/dev/null || userdel recognd
    for group in recognd recognd-events; do
        ! getent group $group >/dev/null || groupdel $group
    done
}

cd "$(dirname "$0")/.."
case "$*" in
    "")
        check_system
        install_program
        install_accounts_and_files
        fetch_models
        $VENV/bin/recognd config check $CONFIG ||
            fail "the service has been left as it was; mend that, and run this again"
        start_service
        ;;
    "remove")
        check_system
        remove
        echo "recognd is removed. The gallery is still in $STATE, and the settings in $CONFIG."
        ;;
    "remove --purge")
        check_system
        remove
        purge
        echo "recognd is removed, with its gallery, settings and accounts."
        ;;
    -h | --help)
        echo "$USAGE"
        ;;
    *)
        echo "$USAGE" >&2
        exit 2
        ;;
esac
