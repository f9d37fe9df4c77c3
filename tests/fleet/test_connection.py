"""TLS, passwords, and mistakes in the URL."""

import shutil
import subprocess

import pytest

from recognd.demo.postgres import ACCOUNT
from recognd.fleet.connection import connect, parameters
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.settings import Fleet
from tests.fleet.devices import PASSWORD
from tests.support import program, wait_for


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("postgresql://door@db.example.org/recognd", "verify-full"),
        ("postgresql://door@localhost,192.0.2.7/recognd", "verify-full"),
        ("postgresql://door@localhost/recognd?hostaddr=192.0.2.7", "verify-full"),
        ("postgresql:///recognd?service=elsewhere", "verify-full"),
        ("postgresql://door@db.example.org/recognd?sslmode=disable", "disable"),
        ("postgresql://door@localhost/recognd", None),
        ("postgres://door@[::1]:5433/recognd", None),
        ("postgresql:///recognd", None),
    ],
)
def test_tls_is_verified_beyond_this_device(url, mode):
    assert parameters(Fleet(url=url)).get("sslmode") == mode


def test_a_host_from_the_environment_counts(monkeypatch):
    monkeypatch.setenv("PGHOST", "db.example.org")
    assert parameters(Fleet(url="postgresql:///recognd"))["sslmode"] == "verify-full"


@pytest.mark.parametrize(
    "url",
    [
        "db.example.org",
        "mysql://door:secret@db/recognd",
        "postgresql://door:my@secret@db/recognd",
        "postgresql://door:secret/x@db/recognd",
        "postgresql://door:100%secret@db/recognd",
    ],
)
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(RecogndError, match=r"fleet\.url: write it as") as refusal:
        parameters(Fleet(url=url))
    assert "secret" not in str(refusal.value)


def test_the_password_can_be_a_credential(database, tmp_path, monkeypatch):
    (tmp_path / "fleet-password").write_text(f"{PASSWORD}\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    url = database.grant("door").url
    connect(Fleet(url=url, password_credential="fleet-password")).close()
    with pytest.raises(Unavailable, match="authentication failed"):
        connect(Fleet(url=url, password="wrong"))


def test_only_the_right_certificate_is_accepted(cluster, database, monkeypatch):
    def certificate(name):
        files = [cluster.folder / f"{name}.{ending}" for ending in ("crt", "key")]
        request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
        command = [program("openssl"), *request.split(), "-out", files[0], "-keyout", files[1]]
        subprocess.run(command, check=True, capture_output=True)
        if ACCOUNT:
            shutil.chown(files[1], ACCOUNT)
        return files

    def connects(host, ca_file, more=""):
        url = f"postgresql://door@{host}:{cluster.port}/{database.name}?hostaddr=127.0.0.1{more}"
        with connect(Fleet(url=url, password=PASSWORD, ca_file=ca_file)) as connection:
            return connection.pgconn.ssl_in_use

    (ours, key), (theirs, _) = certificate("ours"), certificate("theirs")
    database.grant("door")
    with pytest.raises(Unavailable, match="does not support SSL"):
        connects("localhost", ours)
    for setting in (f"ssl_cert_file = '{ours}'", f"ssl_key_file = '{key}'", "ssl = on"):
        database.query(f"ALTER SYSTEM SET {setting}")
    database.query("SELECT pg_reload_conf()")
    try:
        wait_for(lambda: connects("localhost", None))
        assert connects("localhost", ours)
        for host, ca_file, complaint in (
            ("localhost", theirs, "certificate verify failed"),
            ("other.invalid", ours, "does not match host name"),
            ("other.invalid", None, "certificate verify failed"),
        ):
            with pytest.raises(Unavailable, match=complaint):
                connects(host, ca_file)
        monkeypatch.setenv("PGSSLMODE", "disable")
        for more in ("", *(f"&sslmode={m}" for m in ("allow", "prefer", "require", "verify-ca"))):
            assert connects("localhost", ours, more)
            with pytest.raises(Unavailable, match="certificate verify failed"):
                connects("localhost", theirs, more)
        assert connects("other.invalid", ours, "&sslmode=verify-ca")
        with pytest.raises(Unavailable, match="certificate verify failed"):
            connects("localhost", None, f"&sslrootcert={theirs}")
    finally:
        database.query("ALTER SYSTEM RESET ssl")
        database.query("SELECT pg_reload_conf()")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("{tcp}?sslmode=disable", "sslmode=disable"),
        ("{tcp}?gssencmode=require", "gssencmode=require"),
        ("{tcp}?sslrootcert=system", "another sslrootcert"),
        ("{socket}", "a Unix socket"),
        ("postgresql:///postgres?service=ours", "a Unix socket"),
    ],
)
def test_a_url_that_would_pass_over_the_ca_file_is_refused(
    cluster, certificates, tmp_path, monkeypatch, url, cause
):
    services = tmp_path / "services"
    services.write_text(f"[ours]\nhost={cluster.folder}\nport={cluster.port}\nuser=admin\n")
    monkeypatch.setenv("PGSERVICEFILE", str(services))
    url = url.format(tcp=cluster.url("door"), socket=cluster.admin_url())
    with pytest.raises(RecogndError, match=f"ca_file would not be checked with {cause}"):
        connect(Fleet(url=url, ca_file=certificates / "own.crt"))
