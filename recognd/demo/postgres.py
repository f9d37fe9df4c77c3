"""A PostgreSQL server of one's own, in a temporary folder, for the demonstration and the tests."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from recognd.protocol.errors import RecogndError, Unavailable

ACCOUNT = "postgres" if os.geteuid() == 0 else None
"""The server refuses to run as root."""
ACCESS = """
local all all trust
host all all 127.0.0.1/32 scram-sha-256
"""


def find_programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        raise Unavailable("PostgreSQL is not installed; on Debian: sudo apt install postgresql")
    return found[-1].resolve().parent


class Cluster:
    """Its administrator comes in by a socket in a private folder, and others by a password."""

    def __init__(self, settings: str = "") -> None:
        self.programs = find_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="recognd-postgres-"))
        self._data = self.folder / "data"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self._settings = (
            f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
            f"unix_socket_directories = '{self.folder}'\n{settings}\n"
        )

    def __enter__(self) -> Self:
        try:
            if ACCOUNT:
                shutil.chown(self.folder, ACCOUNT)
            self._run("initdb", "--no-sync", "--username=admin", "--encoding=UTF8", "--no-locale")
            (self._data / "pg_hba.conf").write_text(ACCESS)
            (self._data / "postgresql.auto.conf").write_text(self._settings)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self._run("pg_ctl", "start", "--log", str(self.folder / "log"))

    def stop(self) -> None:
        """As in a crash."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")

    def admin_url(self, database: str = "postgres") -> str:
        return f"postgresql://admin@/{database}?host={self.folder}&port={self.port}"

    def url(self, role: str, database: str = "postgres") -> str:
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), "--pgdata", str(self._data), *arguments]
        result = subprocess.run(
            command, user=ACCOUNT, cwd=self.folder, capture_output=True, text=True, check=False
        )
        if result.returncode:
            raise RecogndError(f"{program} failed: {result.stderr}")
