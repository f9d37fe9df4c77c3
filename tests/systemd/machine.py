"""A real systemd and journal in private namespaces: no network, and none of the host's units."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import wait_for

HERE = Path(__file__).parent
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
    "HOME": "/root",
    "PIP_NO_INDEX": "1",
    "PIP_FIND_LINKS": "/wheels",
}
EARLY = "[Unit]\nDefaultDependencies=no\n"
ETC = {
    "passwd": "root:x:0:0::/root:/bin/sh\n",
    "group": "root:x:0:\nvideo:x:44:\n",
    "hosts": "127.0.0.1 localhost\n",
    "machine-id": "1" * 32 + "\n",
    "os-release": "ID=debian\n",
    "systemd/journald.conf": "[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n",
    "systemd/system/sysinit.target": EARLY,
    "systemd/system/basic.target": EARLY,
    "systemd/system/multi-user.target": EARLY + "Wants=systemd-journald.service\n",
    "systemd/system/systemd-journald.socket": EARLY
    + "[Socket]\nListenDatagram=/run/systemd/journal/socket\nPassCredentials=yes\n"
    + "ListenStream=/run/systemd/journal/stdout\n",
    "systemd/system/systemd-journald.service": EARLY
    + "Requires=systemd-journald.socket\n"
    + "[Service]\nType=notify\nExecStart=/lib/systemd/systemd-journald\nStandardOutput=null\n",
}


class Machine:
    def __init__(self, pid):
        self._enter = ["nsenter", "--all", "--root", "--wd", "--target", str(pid)]
        self._root = Path(f"/proc/{pid}/root")

    def __truediv__(self, path):
        return self._root / path

    def sh(self, script, status=0, user=None):
        """Return all that a shell command prints. With `status=None` it may fail."""
        become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"] if user else []
        result = subprocess.run(
            [*self._enter, *become, "sh", "-ec", script],
            env=ENVIRONMENT | ({"HOME": f"/home/{user}"} if user else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert status in (None, result.returncode), result.stdout
        return result.stdout.strip()

    def show(self, name, unit="recognd"):
        return self.sh(f"systemctl show --value --property {name} {unit}")

    def journal(self, options=""):
        return self.sh(f"journalctl --output cat --identifier recognd {options}")


@contextmanager
def booted(folder, wheels):
    for name, text in ETC.items():
        (folder / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "etc" / name).write_text(text)
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    cgroups = next(Path(mount[1]) for mount in mounts if mount[2] == "cgroup2")
    cgroup = cgroups / f"recognd-trial-{os.getpid()}"
    cgroup.mkdir()
    namespaces = ["--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup"]
    boot = ["sh", HERE / "boot.sh", folder, HERE.parents[1], wheels]
    process = subprocess.Popen(
        ["unshare", *namespaces, "--fork", "--kill-child", *boot],
        preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"),
        stdin=subprocess.DEVNULL,
    )
    try:
        init = cgroup / "init.scope/cgroup.procs"
        pids = wait_for(lambda: init.exists() and init.read_text().split())
        machine = Machine(next(pid for pid in pids if int(pid) != process.pid))
        wait_for(lambda: machine.sh("systemctl is-active systemd-journald", None) == "active")
        yield machine
    finally:
        process.kill()
        process.wait()
        wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for path, _, _ in os.walk(cgroup, topdown=False):
            Path(path).rmdir()
