"""Reaching the broker, and what is said when that fails. No daemon is needed."""

import shlex
import socket
import ssl
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognd.bridges.mqtt.security import tls_context
from recognd.bridges.mqtt.topics import slug
from recognd.settings import Mqtt
from tests.support import program, wait_for

PASSWORD = "s3cret @%! é"
STATUS = "recognd/porch/status"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Self-signed certificates: the broker's, a client's, and one that nobody trusts."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("broker", "client", "other"):
        arguments = (
            f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        command = [program("openssl"), *shlex.split(arguments)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


def tls(keys):
    return f"certfile {keys}/broker.pem\nkeyfile {keys}/broker.key\nallow_anonymous true\n"


def passwords(broker, password):
    file = broker.folder / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", file, "porch", password], check=True)
    return f"password_file {file}\nallow_anonymous false\n"


def bridge(home, broker, options="", host="127.0.0.1", env=None):
    home.configure(f'device = "porch"\n[mqtt]\nhost = "{host}"\nport = {broker.port}\n{options}')
    return home.spawn("mqtt", env=env)


def errors(process):
    return [line for line in process.log.read_text().splitlines() if " INFO " not in line]


def test_tls_with_a_client_certificate_and_a_password_from_a_credential(home, broker, keys):
    demands = f"cafile {keys}/client.pem\nrequire_certificate true\n"
    broker.start(tls(keys) + demands + passwords(broker, PASSWORD))
    (home.folder / "broker").write_text(PASSWORD + "\n")
    options = f"""
        tls = true
        ca_file = "{keys}/broker.pem"
        certificate_file = "{keys}/client.pem"
        key_file = "{keys}/client.key"
        username = "porch"
        password_credential = "broker"
    """
    process = bridge(home, broker, options, env={"CREDENTIALS_DIRECTORY": str(home.folder)})
    broker.watch().until(STATUS, "offline")  # connected, but there is no daemon
    assert not errors(process)
    assert "s3cret" not in process.log.read_text()


def test_a_home_made_authority_is_trusted_under_the_strict_default_of_python_3_13(
    broker, keys, tmp_path, monkeypatch
):
    def strict_default(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def greet(context):
        with socket.create_connection(("127.0.0.1", broker.port)) as link:
            context.wrap_socket(link, server_hostname="127.0.0.1").close()

    (tmp_path / "names").write_text("subjectAltName=IP:127.0.0.1")
    signing = (
        "x509 -in broker.pem -CA other.pem -CAkey other.key -clrext "
        f"-extfile {tmp_path}/names -out {tmp_path}/signed.pem"
    )
    subprocess.run([program("openssl"), *shlex.split(signing)], cwd=keys, check=True)
    broker.start(tls(keys).replace(f"{keys}/broker.pem", f"{tmp_path}/signed.pem"))
    with pytest.raises(ssl.SSLCertVerificationError, match="key usage"):
        greet(strict_default(cafile=keys / "other.pem"))
    monkeypatch.setattr(ssl, "create_default_context", strict_default)
    greet(tls_context(Mqtt(ca_file=keys / "other.pem")))


def test_an_absent_broker_gets_one_line_and_is_waited_for(home, broker):
    process = bridge(home, broker)
    wait_for(lambda: errors(process))
    broker.start()
    broker.watch().until(STATUS)
    [line] = errors(process)
    assert f"127.0.0.1:{broker.port}: cannot connect (Connection refused)" in line


def test_a_wrong_password_gets_one_line_however_often_it_is_tried(home, broker):
    broker.start(passwords(broker, "another"))
    process = bridge(home, broker, f'username = "porch"\npassword = "{PASSWORD}"')
    wait_for(lambda: broker.log.read_text().count("not authorised") > 1)
    broker.kill()
    broker.start(passwords(broker, PASSWORD))
    broker.watch().until(STATUS)
    [line] = [line for line in errors(process) if "refused (not authorized)" in line]
    assert "check mqtt.username and the password" in line
    assert "s3cret" not in process.log.read_text()


@pytest.mark.parametrize(
    ("options", "host", "demands", "cause"),
    [
        ("tls = true", "127.0.0.1", "", "bad certificate (self"),
        ('tls = true\nca_file = "{}/other.pem"', "127.0.0.1", "", "bad certificate"),
        ('tls = true\nca_file = "{}/broker.pem"', "localhost", "", "Hostname mismatch"),
        ("", "127.0.0.1", "", "needs mqtt.tls = true"),
        (
            'tls = true\nca_file = "{}/broker.pem"',
            "127.0.0.1",
            "cafile {}/client.pem\nrequire_certificate true",
            "a client certificate",
        ),
    ],
    ids=["untrusted", "other authority", "other host", "plain", "no client certificate"],
)
def test_a_tls_failure_names_its_cause(home, broker, keys, options, host, demands, cause):
    broker.start(tls(keys) + demands.format(keys))
    process = bridge(home, broker, options.format(keys), host)
    [line] = wait_for(lambda: errors(process))
    assert cause in line
    assert not broker.retained()
    process.terminate()
    assert process.wait(10) == 0


def test_tls_never_falls_back_to_plain_text(home, broker):
    broker.start()
    process = bridge(home, broker, "tls = true")
    [line] = wait_for(lambda: errors(process))
    assert "if it has no TLS, set mqtt.tls = false" in line
    assert not broker.retained()


def test_two_bridges_with_one_device_name_are_told(home, broker):
    broker.start()
    rivals = [bridge(home, broker), home.spawn("mqtt")]
    wait_for(lambda: "is another bridge using this `device`?" in str([*map(errors, rivals)]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ('host = "mqtt://porch:s3cret@127.0.0.1"', "mqtt.host"),
        ('password = "s3cret"', "needs a username"),
        ('username = "porch"\npassword_credential = "absent"', "LoadCredential"),
        ('tls = true\nca_file = "absent.pem"', "absent.pem: No such file"),
        ('tls = true\nca_file = "recognd.toml"', "not a PEM certificate"),
        ('tls = true\ncertificate_file = "recognd.toml"', "mqtt.certificate_file"),
        ('tls = true\nkey_file = "recognd.toml"', "needs a certificate_file"),
        ('tls = false\nca_file = "recognd.toml"', "need tls = true"),
        ('topic_prefix = "home/#"', "mqtt.topic_prefix"),
    ],
)
def test_settings_that_cannot_work_end_it_with_one_line(home, broker, options, cause):
    home.configure(f"[mqtt]\nport = {broker.port}\n{options}")
    [line] = home.run("mqtt", status=1).stderr.splitlines()
    assert cause in line
    assert "s3cret" not in line


@pytest.mark.parametrize(
    ("options", "encrypted"),
    [
        (Mqtt(), False),
        (Mqtt(host="::1"), False),
        (Mqtt(port=8883), True),
        (Mqtt(host="broker.example"), True),
        (Mqtt(host="192.0.2.1", port=1883), True),
        (Mqtt(host="broker.example", tls=False), False),
    ],
)
def test_nothing_leaves_the_device_in_the_clear_unless_asked(options, encrypted):
    assert bool(tls_context(options)) == encrypted


@given(st.text(min_size=1))
def test_a_slug_is_safe_and_no_name_can_pose_as_another(name):
    assert slug(name).replace("_", "a").replace("-", "a").encode().isalnum()
    assert slug(name) == name or slug(slug(name)) != slug(name)
