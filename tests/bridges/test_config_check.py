"""`config check` refuses what a bridge would refuse, in the same words."""

import socket

import pytest
from click.testing import CliRunner

from recognd.bridges.webhooks.signing import new_secret
from recognd.cli.commands.setup import check
from recognd.protocol.errors import RecogndError

SIGNED = f'[webhooks.alarm]\nsecret = "{new_secret()}"\n'
FLEET = '[fleet]\nurl = "postgresql://door:hunter2@127.0.0.1'
NONSENSE = '[webhooks.alarm]\nurl = "http://127.0.0.1"\nsecret = "nonsense"'


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        (NONSENSE, "webhooks.alarm: the secret must be"),
        (SIGNED + 'url = "http://me:hunter2@"', "a whole address"),
        (SIGNED + 'url = "http://a..invalid"', "a whole address"),
        (SIGNED + 'url = "http://a b.invalid"', "a whole address"),
        (SIGNED + 'url = "https://127.0.0.1"\nca_file = "missing"', "No such file"),
        (SIGNED + 'url = "http://127.0.0.1"\nca_file = "missing"', "starts with https://"),
        ('[fleet]\nurl = "mysql://x"', "write it as"),
        ('[fleet]\nurl = "postgresql://a..invalid"', "write it as"),
        (FLEET + '/%ff"', "write it as"),
        (FLEET + ':99999"', "invalid port"),
        (FLEET + '?sslmode=requier"', "invalid sslmode"),
        (FLEET + '?connect_timeout=soon"', "a whole number"),
        (FLEET + '"\nca_file = "recognd.toml"', "not a PEM certificate"),
        ('[mqtt]\nhost = "mqtt://127.0.0.1"', "mqtt.host"),
        ('[mqtt]\ntopic_prefix = "a/#"', "mqtt.topic_prefix"),
        ('[mqtt]\npassword_credential = "unread"', "needs a username"),
        ('[mqtt]\nkey_file = "key"', "needs a certificate_file"),
        pytest.param(f'[mqtt]\nusername = "{"€" * 30000}"', "at most 65535", id="a long name"),
        ('[web]\nhost = "127.0.0.1:8737"', "cannot listen"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(home, toml, complaint):
    home.configure(toml)
    refusal = CliRunner().invoke(check, obj=home.config).exception
    assert isinstance(refusal, RecogndError)
    assert complaint in str(refusal) and "hunter2" not in str(refusal)


@pytest.mark.parametrize(
    ("bridge", "toml"), [("webhooks", NONSENSE), ("fleet", FLEET + '?sslmode=requier"')]
)
def test_the_bridge_says_the_same(home, bridge, toml):
    home.configure(toml)
    assert home.run("config", "check", status=1).stderr == home.run(bridge, status=1).stderr


def test_it_connects_to_nothing_and_only_mentions_credentials_that_it_cannot_read(home):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        home.configure(f"""
            [webhooks.alarm]
            url = "http://me:5€@127.0.0.1:{port}"
            secret_credential = "alarm"
            [mqtt]
            port = {port}
            username = "porch"
            password_credential = "mqtt"
            [fleet]
            url = "postgresql://door@localhost:{port},localhost:{port}?hostaddr=127.0.0.1,127.0.0.1"
            password_credential = "fleet"
        """)
        credentials = {"CREDENTIALS_DIRECTORY": str(home.folder)}
        assert home.run("config", "check", env=credentials).stdout.count("Not checked") == 3
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    (home.folder / "alarm").write_text("nonsense")
    assert "the secret must be" in home.run("config", "check", env=credentials, status=1).stderr


def test_an_extra_is_needed_only_by_a_bridge_that_is_set_up(home):
    (home.folder / "site").mkdir()
    for module in ("paho", "psycopg", "uvicorn"):
        (home.folder / "site" / f"{module}.py").write_text("raise ModuleNotFoundError")
    home.run("config", "check")
    home.configure('[mqtt]\nhost = "127.0.0.1"')
    assert "`mqtt` extra" in home.run("config", "check", status=1).stderr
