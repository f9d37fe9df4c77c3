import json
import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recognd.protocol.errors import RecogndError
from recognd.settings import Camera, Settings, Webhook, locations
from recognd.settings.file import load_settings, password_of
from recognd.settings.mistakes import flatten

ROOT = Path(__file__).parents[2]
SHIPPED = (ROOT / "config/recognd.toml").read_text()
DOOR = '[cameras.door]\nsource = "rtsp://127.0.0.1/live"\n'
SECRET = "hunter2"
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def keys_of(schema, where=""):
    for field in msgspec.structs.fields(schema):
        if where + field.name == "cameras":
            yield from keys_of(Camera, "cameras.door.")
        elif field.name == "webhooks":
            yield from keys_of(Webhook, "webhooks.alarm.")
        elif hasattr(field.type, "__struct_fields__"):
            yield from keys_of(field.type, f"{field.name}.")
        elif field.name not in ("plugins", "config_dir"):
            yield where + field.name


KEYS = sorted(keys_of(Settings))


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "recognd.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    def refusal(text):
        with pytest.raises(RecogndError) as caught:
            load(text)
        return str(caught.value).removeprefix(f"{tmp_path}/recognd.toml: ")

    return refusal


def uncommented(text):
    return re.sub(r"^#(?=[\w\[])", "", text, flags=re.MULTILINE)


def test_the_shipped_file_and_the_docs_list_every_key():
    listed = flatten(tomllib.loads(uncommented(SHIPPED)))
    own = (key for key, value in listed if not isinstance(value, dict) and "plugins" not in key)
    assert sorted(own) == KEYS
    documented = re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text())
    assert {key.rpartition(".")[2] for key in KEYS} <= set(documented)


def test_the_shipped_file_shows_the_real_defaults(load, tmp_path, monkeypatch):
    monkeypatch.setattr(locations, "SYSTEM_CONFIG", tmp_path / "recognd.toml")
    assert load(SHIPPED) == load("")
    defaults = re.sub(r"^#source.*", "source = 3", SHIPPED, flags=re.MULTILINE)
    defaults = re.sub(r"^#(.*# example|\[plugins.*)$", "", defaults, flags=re.MULTILINE)
    assert load(uncommented(defaults)) == load("[cameras.door]\nsource = 3")


def test_the_shipped_examples_are_valid(load):
    loaded = load(uncommented(re.sub(r"#\w+_credential", "# ", SHIPPED)))
    assert loaded.cameras["door"].password == "p@ss\\word"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nstat_dir = 'x'", "line 2: stat_dir: unknown key; did you mean 'state_dir'?"),
        ("[camera.door]\nsource = 0", "line 1: camera: unknown key; did you mean 'cameras'?"),
        ("source = 0", "line 1: source: unknown key; it belongs under [cameras.NAME]"),
        ("[web]\ndevice = 'x'", "line 2: web.device: unknown key; it belongs above the first"),
        ("config_dir = '/'", "line 1: config_dir: unknown key"),
        ("[cameras]\ndoor = 0", "line 2: cameras.door: write one [cameras.NAME] table"),
        ("[[cameras]]\nsource = 0", "line 1: cameras: write one [cameras.NAME] table"),
        ("plugins.onnx = 1", "line 1: plugins.onnx: write one [plugins.NAME] table"),
        ("[cameras.'a/b']\nsource = 0", "line 1: cameras.a/b: a name may have"),
        ("[cameras.door]\nloop = true", "line 1: cameras.door: needs a value for source"),
        ("[cameras.door]\nsource = ' '", "line 2: cameras.door.source: cannot be empty"),
        (
            "[cameras.door]\nsource = '300'",
            "line 2: cameras.door.source: expected a whole number <=",
        ),
        (DOOR + "[cameras.b]\nsource = -1", "line 4: cameras.b.source: expected a whole number >="),
        (DOOR + "loop = 'yes'", "line 3: cameras.door.loop: expected true or false, got text"),
        (DOOR + "loop = True", "line 3: loop: not valid TOML: text goes in straight quotes"),
        (DOOR + "password = 1234", "line 3: cameras.door.password: expected text in quotes"),
        (DOOR + "password_credential = '../x'", "line 3: cameras.door.password_credential: give"),
        ("[mqtt]\npassword = 'a'\npassword_credential = 'b'", "line 3: mqtt.password_credential"),
        ("[recognition]\nfalse_accept_rate = nan", "line 2: recognition.false_accept_rate: nan"),
        ("[recognition]\nfalse_accept_rate = 'nan'", "line 2: recognition.false_accept_rate: exp"),
        ("[recognition]\nfalse_accept_rate = 0", "line 2: recognition.false_accept_rate: expected"),
        ("[recognition]\nfalse_accept_rate = 0,001", "line 2: false_accept_rate: not valid TOML"),
        ("[recognition]\nextractors = ['auto']", 'line 2: recognition.extractors: write "auto"'),
        ("[recognition]\nextractors = [\n'lfa',\n2]", "line 2: recognition.extractors: expected"),
        ("device = 'hall/#'", "line 1: device: it goes into topics"),
        ("device =\u00a0'hall'", "line 1: device: not valid TOML: column 9 holds a no-break space"),
        ("device = \u201chall\u201d", "line 1: device: not valid TOML: column 10 holds a left"),
        ("device = 'a'\ndevice = 'b'\n", "line 2: device: not valid TOML: it is set twice"),
        ("state_dir = 5", "line 1: state_dir: expected a path"),
        ("device = 'a'".encode("utf-16"), "not UTF-8 text"),
        pytest.param("#" * 1_000_001, "larger than 1 MB", id="huge"),
        pytest.param("a = " + "[" * 5000, "maximum recursion", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_line(refusal, text, message):
    assert refusal(text).startswith(message)


def test_a_plugins_numbers_must_be_finite(home):
    home.configure("[plugins.onnx]\nmean = inf")
    assert "plugins.onnx.mean: nan and inf" in home.run("config", "check", status=1).stderr


@pytest.mark.parametrize(
    "line",
    [
        f"password = {SECRET}",
        f'password = "{SECRET}',
        f'password = "\\q{SECRET}"',
        f'password = "{SECRET}\\n"',
        f"password = ['{SECRET}']",
        f"pasword = '{SECRET}'",
        f"password: {SECRET}",
        f"[cameras.b]\nsource = 'rtsp//admin:{SECRET}@camera/live'",
        f"[cameras.b]\nsource = '//admin:{SECRET}@camera/live'",
    ],
)
def test_no_error_shows_a_password(refusal, line):
    assert SECRET not in refusal(f"{DOOR}{line}\n")


def test_files_from_windows_editors_are_read(load):
    text = f"device = 'café'\n{DOOR}"
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text)


def test_paths_start_at_the_settings_file(load, tmp_path):
    loaded = load(
        "state_dir = 's'\n[cameras]\na.source = 'a.avi'\nb.source = '~/b'\nc.source = '2'"
    )
    assert loaded.models_dir == tmp_path / "s/models"
    sources = [camera.source for camera in loaded.cameras.values()]
    assert sources == [f"{tmp_path}/a.avi", f"{Path.home()}/b", 2]


def test_a_password_can_come_from_a_credential(load, tmp_path, monkeypatch):
    camera = load(DOOR + "password_credential = 'door'").cameras["door"]
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with pytest.raises(RecogndError, match="LoadCredential"):
        password_of(camera)
    (tmp_path / "door").write_text(" p@ss \n")
    assert password_of(camera) == " p@ss "


def quoted(text):
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


scalars = st.one_of(
    st.text().map(quoted),
    st.integers().map(str),
    st.floats().map(repr),
    st.sampled_from(["true", "false", "2027-01-01", "07:00:00", "{}", "{a = 1}", "'~nobody/x'"]),
)
values = scalars | st.lists(scalars, max_size=3).map(lambda items: f"[{', '.join(items)}]")


@settings(reusing_fixtures, max_examples=500)
@given(st.sampled_from(KEYS), values)
def test_any_value_is_taken_or_refused_by_its_key_and_line(load, key, value):
    needed = {"cameras.door.source": 0, "webhooks.alarm.url": "'http://localhost'"}
    if not key.endswith("secret_credential"):
        needed["webhooks.alarm.secret"] = "'x'"
    others = "".join(f"{each} = {text}\n" for each, text in needed.items() if each != key)
    try:
        load(f"\n{key} = {value}\n{others}")
    except RecogndError as error:
        assert f": line 2: {key}: " in str(error)
        assert len(str(error).splitlines()) == 1


@settings(reusing_fixtures, max_examples=300)
@given(st.data())
def test_any_slip_of_the_hand_gives_settings_or_one_line(load, data):
    lines = uncommented(re.sub(r"#\w+_credential", "# ", SHIPPED)).splitlines()
    text = "\n".join(line.partition("#")[0] for line in lines if line[:1] not in "#")
    text = text.replace("p@ss\\word", SECRET)
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 3))
    typed = data.draw(st.text(max_size=3) | st.text("'\"[]{}=.,\\#\n", max_size=2))
    try:
        load(text[:start] + typed + text[end:])
    except RecogndError as error:
        assert len(str(error).splitlines()) == 1
        assert SECRET not in str(error)


@reusing_fixtures
@given(st.text(st.characters(codec="utf-8", min_codepoint=32), min_size=1))
def test_a_password_arrives_exactly_as_written(load, password):
    assert password_of(load(f"{DOOR}password = {quoted(password)}").cameras["door"]) == password
