"""The installer and the shipped units, from a fresh system to their removal, under a real systemd.

In .ci/run, not `make test`: it needs root on Debian, downloads every dependency, and takes minutes.

    sudo .venv/bin/pytest -x tests/systemd/under_systemd.py

The tests are steps, each of which goes on from the one before.
"""

import json
import os
import re
import shutil
import subprocess
import tomllib

import cv2
import pytest
from standardwebhooks import Webhook

from recognd.demo.clip import Appearance, write_clip
from recognd.demo.postgres import find_programs
from recognd.vision.samples import sample_photo
from tests.support import ANN, BOB, program, wait_for
from tests.systemd.machine import HERE, booted

INSTALL = "/src/systemd/install.sh"
UNITS = sorted(path.stem for path in HERE.parents[1].glob("systemd/*.service"))
SETTINGS = "etc/recognd/recognd.toml"
DOOR = '[cameras.door]\nsource = "/srv/door.avi"\nloop = true\n'
SUBSCRIBE = """timeout 60 /opt/recognd/bin/python -c '
from recognd.client import Identity, Subscriber
print(next(event.name for event in Subscriber(types=[Identity]) if event.name))'"""
FREEZING_PLUGIN = """
import os, time
from recognd.plugin import hookimpl
from recognd_haar import Haar

class Freezing(Haar):
    name = "freezing"

    def detect(self, *arguments):
        if os.path.exists("/run/recognd/freeze"):
            os.remove("/run/recognd/freeze")
            time.sleep(3600)
        return super().detect(*arguments)

@hookimpl
def recognd_detectors():
    return [Freezing]
"""


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    if folder := os.environ.get("RECOGND_WHEELS"):
        return folder
    folder = tmp_path_factory.mktemp("wheels")
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]
    extras = (each for name, each in project["optional-dependencies"].items() if name != "dev")
    wanted = ["hatchling", *project["dependencies"], *(name for each in extras for name in each)]
    subprocess.run(["/usr/bin/python3", "-m", "venv", folder / "pip"], check=True)
    subprocess.run([folder / "pip/bin/pip", "download", "-q", "-d", folder, *wanted], check=True)
    return folder


@pytest.fixture(scope="module")
def machine(tmp_path_factory, wheels):
    with booted(tmp_path_factory.mktemp("machine"), wheels) as machine:
        for name, person in (("ann", ANN), ("bob", BOB)):
            for number in range(1, 6):
                cv2.imwrite(str(machine / f"srv/{name}{number}.png"), sample_photo(person, number))
        write_clip(machine / "srv/door.avi", [Appearance(ANN, 1, 0.5, 3)], 6, 15)
        yield machine
        print(machine.sh("journalctl --no-pager"))


def configure(machine, text):
    (machine / SETTINGS).write_text(text)


def people(machine):
    return [json.loads(line)["name"] for line in machine.sh("recognd people --json").splitlines()]


def test_one_command_leaves_a_running_service(machine):
    print(machine.sh(f"umask 077; {INSTALL}"))
    assert machine.sh("systemctl is-enabled recognd; systemctl is-active recognd").split() == [
        "enabled",
        "active",
    ]
    for unit in set(UNITS) - {"recognd"}:
        assert machine.sh(f"systemctl is-enabled {unit}", status=1) == "disabled"
    wait_for(lambda: machine.show("StatusText") == "no cameras; 0 enrolled, 0 present")
    modes = f"stat -c '%U:%G %a' /{SETTINGS} /var/lib/recognd /run/recognd /run/recognd/*.sock"
    assert machine.sh(modes).splitlines() == [
        "root:recognd 640",
        "recognd:recognd-events 700",
        "recognd:recognd-events 750",
        "recognd:recognd-events 600",
        "recognd:recognd-events 660",
    ]


def test_the_journal_knows_each_lines_priority(machine):
    warnings = machine.journal("--priority warning..warning")
    assert warnings.startswith("no camera is set up")
    assert "ready" in machine.journal("--priority info..info").splitlines()


def test_a_member_of_the_events_group_hears_a_name_after_a_reload(machine):
    pid = machine.show("MainPID")
    machine.sh("recognd enroll Ann /srv/ann*.png")
    configure(machine, DOOR)
    machine.sh("systemctl reload recognd")
    machine.sh("useradd --user-group --groups recognd-events hears; useradd --user-group other")
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"
    assert machine.show("MainPID") == pid
    assert machine.show("StatusText").startswith("door online; 1 enrolled")
    print(machine.sh("recognd doctor"))


@pytest.mark.parametrize("user", ["hears", "other"])
def test_neither_a_subscriber_nor_anyone_else_can_do_more(machine, user):
    for command in ("enroll Eve /srv/bob1.png", "forget Ann --yes", "people", "status", "reload"):
        assert "permission" in machine.sh(f"recognd {command}", 1, user).lower()
    for path in (f"/{SETTINGS}", "/var/lib/recognd/gallery.db"):
        assert "Permission denied" in machine.sh(f"cat {path}", 1, user)
    assert "no permission" in machine.sh("recognd watch", 1, "other")
    assert people(machine) == ["Ann"]


def test_a_bad_reload_fails_and_changes_nothing(machine):
    pid = machine.show("MainPID")
    configure(machine, DOOR + "smalest_face = 60\n")
    machine.sh("systemctl reload recognd", status=1)
    wait_for(lambda: "did you mean 'smallest_face'" in machine.journal("--priority err"))
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"
    assert machine.show("MainPID") == pid
    configure(machine, DOOR)


def test_a_second_daemon_leaves_the_service_alone(machine):
    assert "already running" in machine.sh("recognd run", status=1)
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"


def test_a_failed_start_says_why_in_the_status(machine):
    configure(machine, '[network]\nlisten = "tcp://*:8738"\n')
    machine.sh("systemctl restart recognd", status=1)
    assert "needs CURVE" in machine.show("StatusText")


def test_credentials_keys_and_metrics_work_in_the_sandbox(machine):
    (machine / "srv/camera.py").write_text((HERE / "asks_for_login.py").read_text())
    machine.sh(
        "systemd-run --unit camera python3 /srv/camera.py 8081 /srv/logins;"
        "install -d -m 700 /etc/credstore; echo 'p@ss%word!' > /etc/credstore/gate;"
        "mkdir /etc/systemd/system/recognd.service.d; cd /etc/systemd/system/recognd.service.d;"
        "printf '[Service]\\nLoadCredential=gate\\n' > override.conf; systemctl daemon-reload"
    )
    server, client = (machine.sh(f"recognd keys {file} 2>/dev/null") for file in ("", "/srv/key"))
    configure(
        machine,
        f'{DOOR}[cameras.gate]\nsource = "http://127.0.0.1:8081/video"\nusername = "viewer"\n'
        f'password_credential = "gate"\n[metrics]\nport = 9737\n'
        f'[network]\nlisten = "tcp://127.0.0.1:8738"\nallowed_keys = ["{client}"]\n',
    )
    machine.sh("systemctl stop recognd; recognd config check; systemctl start recognd")
    logins = machine / "srv/logins"
    wait_for(lambda: logins.exists() and "viewer:p@ss%word!" in logins.read_text())
    assert "p@ss" not in machine.sh("journalctl; recognd status; recognd config check")
    (machine / "srv/remote.py").write_text(
        "from recognd.client import Keys, Subscriber\n"
        f"keys = Keys({server!r}, open('/srv/key').read().strip())\n"
        "print(Subscriber('tcp://127.0.0.1:8738', keys=keys).receive(2).raw['boot'])\n"
    )
    assert machine.sh("/opt/recognd/bin/python /srv/remote.py") in machine.sh(
        "recognd status --json"
    )
    scrape = "import urllib.request as u; print(u.urlopen('http://127.0.0.1:9737').read())"
    assert "recognd_up 1" in machine.sh(f'python3 -c "{scrape}"')


def test_a_missing_camera_is_no_reason_to_restart(machine):
    pid, fed = machine.show("MainPID"), machine.show("WatchdogTimestampMonotonic")
    wait_for(lambda: "gate offline" in machine.show("StatusText"))
    longer_than_the_watchdog = int(fed) + 35_000_000
    wait_for(lambda: int(machine.show("WatchdogTimestampMonotonic")) > longer_than_the_watchdog, 60)
    assert machine.show("MainPID") == pid


def test_a_neural_detector_runs_in_the_sandbox(machine, yunet_models):
    shutil.copytree(yunet_models, machine / "srv/models")
    machine.sh("install -D -m 644 -t /var/lib/recognd/models /srv/models/*")
    machine.sh("chown -R recognd /var/lib/recognd/models; systemctl reload recognd")
    assert json.loads(machine.sh("recognd status --json"))["detector"] == "yunet"
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"


def test_the_watchdog_cures_a_hung_detector(machine):
    [site] = (machine / "opt/recognd/lib").glob("python*/site-packages")
    (site / "freezing.py").write_text(FREEZING_PLUGIN)
    (site / "freezing-1.dist-info").mkdir()
    (site / "freezing-1.dist-info/METADATA").write_text("Name: freezing\nVersion: 1\n")
    (site / "freezing-1.dist-info/entry_points.txt").write_text("[recognd]\nfreezing = freezing\n")
    configure(machine, DOOR + '[recognition]\ndetector = "freezing"\n')
    machine.sh("systemctl restart recognd; touch /run/recognd/freeze")
    pid = machine.show("MainPID")
    wait_for(lambda: machine.show("MainPID") not in (pid, "0"), 90)
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"
    assert "Watchdog timeout" in machine.sh("journalctl")
    assert "freezing.py" in machine.journal()  # where it hung


def test_stopping_is_clean_and_sudo_still_enrols(machine):
    machine.sh("systemctl stop recognd")
    assert (machine.show("Result"), machine.show("ExecMainStatus")) == ("success", "0")
    machine.sh("rm -r /run/recognd; recognd enroll Bob /srv/bob*.png; systemctl start recognd")
    machine.sh("recognd rename Bob Rob")
    assert people(machine) == ["Ann", "Rob"]


def test_a_backup_is_restored_under_the_running_service(machine):
    pid = machine.show("MainPID")
    machine.sh("recognd backup /root/state.zip; recognd rename Rob Robert")
    machine.sh("recognd restore /root/state.zip --yes; recognd edit Rob --group staff")
    assert (people(machine), machine.show("MainPID")) == (["Ann", "Rob"], pid)
    assert machine.sh("recognd audit --json | tail -n 1").count('"actor": "root"') == 1


def test_sudo_enrols_before_the_service_has_ever_started(machine):
    machine.sh("systemctl stop recognd; rm -r /run/recognd /var/lib/recognd")
    machine.sh("recognd enroll Ann /srv/ann*.png; systemctl start recognd")
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"


def test_the_web_console_enrols_from_its_unit(machine):
    machine.sh("systemctl start recognd-web")
    knock = "python3 -c \"import socket; socket.create_connection(('127.0.0.1', 8737))\""
    wait_for(lambda: not machine.sh(knock, status=None))
    script = "/src/tests/systemd/uses_the_console.py"
    machine.sh(f'python3 {script} "$(recognd web --link)" Bob /srv/bob1.png')
    assert people(machine) == ["Ann", "Bob"]
    logged = machine.sh("journalctl --unit recognd-web")
    assert "Serving" in logged and "token" not in logged


def test_the_mqtt_bridge_reaches_a_broker_from_its_unit(machine):
    machine.sh(f"systemd-run --unit broker -p User=other {program('mosquitto')} -v")
    wait_for(lambda: "running" in machine.sh("journalctl --unit broker"))
    machine.sh("systemctl start recognd-mqtt")
    wait_for(lambda: "Received PUBLISH" in machine.sh("journalctl --unit broker"))


def test_the_webhooks_bridge_signs_and_posts_a_name_from_its_unit(machine):
    machine.sh("systemd-run --unit hook python3 /src/tests/systemd/takes_a_post.py 8082 /srv/post")
    secret = machine.sh("recognd webhooks --new-secret")
    hook = f'url = "http://127.0.0.1:8082"\nsecret = "{secret}"\nverdicts = ["known"]\n'
    configure(machine, f"{DOOR}[webhooks.alarm]\n{hook}")
    machine.sh("systemctl start recognd-webhooks")
    post = machine / "srv/post"
    body, headers = json.loads(wait_for(lambda: post.exists() and post.read_text()))
    assert Webhook(secret).verify(body, headers)["data"]["name"] == "Ann"


def test_the_fleet_bridge_uploads_the_gallery_from_its_unit(machine):
    programs, data = find_programs(), "/tmp/database"
    psql = f"{programs}/psql --host /tmp --set ON_ERROR_STOP=1 --tuples-only postgres other"
    logins = "--auth-local trust --auth-host scram-sha-256"
    machine.sh(f"{programs}/initdb --no-sync --encoding UTF8 {logins} {data}", user="other")
    machine.sh(f"systemd-run --unit database -p User=other {programs}/postgres -k /tmp -D {data}")
    wait_for(lambda: "accepting" in machine.sh(f"{programs}/pg_isready --host /tmp", None))
    password = machine.sh(f"recognd fleet grant front | {psql} >/dev/null").split()[-1]
    login = f'url = "postgresql://front@127.0.0.1/postgres"\npassword = "{password}"\n'
    configure(machine, f'device = "front"\n{DOOR}[fleet]\n{login}')
    machine.sh("systemctl restart recognd; systemctl start recognd-fleet")
    query = f"""echo "SELECT value FROM recognd.facts WHERE key = 'name' ORDER BY 1" | {psql}"""
    wait_for(lambda: machine.sh(query).split() == ['"Ann"', '"Bob"'])


@pytest.mark.parametrize("unit", UNITS)
def test_every_unit_has_done_its_job_well_within_a_memory_cap(machine, unit):
    assert (machine.show("SubState", unit), machine.show("NRestarts", unit)) == ("running", "0")
    cap = machine.show("MemoryMax", unit)
    assert cap != "infinity"
    status = machine.sh(f"cat /proc/{machine.show('MainPID', unit)}/status")
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 < int(cap) / 2
    # A host that keeps the memory controller in cgroup v1 cannot lend it to this systemd.
    if "memory" in machine.sh("cat /sys/fs/cgroup/cgroup.controllers").split():
        assert (
            machine.sh(f"cat /sys/fs/cgroup{machine.show('ControlGroup', unit)}/memory.max") == cap
        )


def test_an_upgrade_restarts_it_and_keeps_settings_plugins_and_people(machine):
    pid, settings = machine.show("MainPID"), (machine / SETTINGS).read_text()
    [module] = (machine / "opt/recognd/lib").glob("python*/site-packages/recognd/__init__.py")
    module.write_text(module.read_text() + "# an older version\n")
    assert "is active" in machine.sh(INSTALL)
    assert "older version" not in module.read_text()
    assert machine.show("MainPID") != pid
    assert (machine / SETTINGS).read_text() == settings
    assert machine.sh(SUBSCRIBE, user="hears") == "Ann"


def test_removal_keeps_the_data_unless_told(machine):
    left = "find /etc /opt /run /usr/local /var/lib -maxdepth 4 -name 'recognd*' | sort"
    machine.sh(f"{INSTALL} remove")
    assert machine.sh(left).split() == [
        "/etc/recognd",
        "/etc/recognd/recognd.toml",
        "/etc/systemd/system/recognd.service.d",
        "/var/lib/recognd",
    ]
    assert (machine / "var/lib/recognd/gallery.db").exists()
    machine.sh(f"{INSTALL} remove --purge")
    assert machine.sh(left) == ""
    assert "recognd" not in machine.sh("cat /etc/passwd /etc/group")
