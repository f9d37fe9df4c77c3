"""Tests every fenced block in README.md and docs/, by the words after its opening fence.

python, sh run        runs beside a live daemon (see reader.py), and must exit 0
python forever,       the same for a subscriber's loop: it must print a line, and is then stopped
  sh forever
sh http               the same, with `recognd web` too, whose port takes the place of 8737
python plugin         is loaded as a plugin, and must pass `plugins check`
sh                    cannot run here: bash checks its syntax, and the CLI parses its recognd lines
toml                  is loaded as settings; `toml pyproject` is only parsed
json, ini             are parsed
LANGUAGE file=PATH    must equal that file, which has tests of its own
text, mermaid, yaml,  are output, diagrams and other programs' settings
  nginx

Any other block fails.
"""

import configparser
import json
import subprocess
import sys
import tomllib
from contextlib import suppress

import click
import pytest

from recognd.cli import cli
from recognd.host.loader import load_plugins
from recognd.host.options import check_plugin_tables
from recognd.protocol.errors import RecogndError
from recognd.settings.file import load_settings
from tests.bridges.web.console import Console
from tests.docs import reader
from tests.docs.blocks import PAGES, ROOT, Block, blocks_in, plugin_in, recognd_commands

BASH = ["bash", "-euo", "pipefail", "-c"]
PYTHON = [sys.executable, "-c"]
RUNNERS = {"python": PYTHON, "python forever": PYTHON, "sh run": BASH, "sh forever": BASH}
RUNNERS["sh http"] = BASH


def inspect(block, folder, root=ROOT):
    """Check what can be checked without running a block."""
    match block.kind.split():
        case [_, source] if source.startswith("file="):
            assert block.code == (root / source.removeprefix("file=")).read_text()
        case ["python"] | ["python", "forever" | "plugin"]:
            compile(block.code, str(block), "exec")
        case ["sh"] | ["sh", "run" | "forever" | "http"]:
            subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
            assert not block.code.startswith("$ "), "a prompt cannot be pasted"
            for arguments in recognd_commands(block.code):
                parse_command(arguments)
        case ["toml"]:
            plugins = load_plugins()
            for other in blocks_in(block.page):
                if other.kind == "python plugin":
                    plugins.register(plugin_in(other))
            (folder / "recognd.toml").write_text(block.code)
            check_plugin_tables(load_settings(folder / "recognd.toml"), plugins)
        case ["toml", "pyproject"]:
            tomllib.loads(block.code)
        case ["json"]:
            rest = block.code
            while rest := rest.strip():
                rest = rest[json.JSONDecoder().raw_decode(rest)[1] :]
        case ["ini"]:
            configparser.RawConfigParser(strict=False).read_string(block.code)
        case ["text" | "mermaid" | "yaml" | "nginx"]:
            pass
        case _:
            raise AssertionError(f"{block}: no test is known for a block of {block.kind!r}")


def parse_command(arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(click.Command, "invoke", lambda *_: None)
        for on_disk in (click.Path, click.File):
            patch.setattr(on_disk, "convert", lambda _, value, *__: value)
        cli.main(arguments, "recognd", standalone_mode=False)


def run(block, home):
    code = block.code
    if block.kind == "sh http":
        code = code.replace(":8737/", f":{Console(home).port}/")
    with reader.running(home, *RUNNERS[block.kind], code) as process:
        if block.kind.endswith("forever"):
            reader.announce_until(home, lambda: reader.has_printed(process))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.3)
            assert process.poll() is None, f"{block} ended: {process.errors.read_text()}"
        else:
            status = process.wait(reader.SECONDS_PER_SCRIPT)
            assert status == 0, f"{block} failed: {process.errors.read_text()}"


def scripts_in(page):
    return [block for block in blocks_in(page) if block.kind in RUNNERS]


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks_in(page)], ids=str)
def test_block_is_sound(block, tmp_path):
    inspect(block, tmp_path)


@pytest.mark.parametrize("page", list(filter(scripts_in, PAGES)), ids=lambda page: page.name)
def test_scripts_run_in_order(page, home):
    reader.furnish(home)
    reader.start_with_ann_at_the_door(home)
    for block in scripts_in(page):
        run(block, home)


@pytest.mark.parametrize(
    ("kind", "code", "error"),
    [
        ("", "recognd status", AssertionError),
        ("ruby", "puts 1", AssertionError),
        ("js file=README.md", "outdated", AssertionError),
        ("sh", "if true; then", subprocess.CalledProcessError),
        ("sh", "cd x  # first\nsudo -u recognd /opt/bin/recognd stats", click.UsageError),
        ("sh", "recognd watch \\\n --jsno | jq .", click.UsageError),
        ("sh", "A=1 recognd rename Ann > log", click.UsageError),
        ("toml", "[recognition]\nextractor = 'lfa'", RecogndError),
        ("toml", "[plugins.lfa]\nfrom = 'shipped'", RecogndError),
        ("json", '{"a": 1}\n{"b": ...}', ValueError),
    ],
)
def test_a_faulty_block_is_caught(kind, code, error, tmp_path):
    with pytest.raises(error):
        inspect(Block(PAGES[0], 1, kind, code), tmp_path)


def test_a_failing_script_is_caught(home):
    reader.start_with_ann_at_the_door(home)
    scripts = {"python": "1 / 0", "python forever": "1 / 0", "sh run": "false | cat; echo on"}
    for kind, code in scripts.items():
        with pytest.raises(AssertionError, match=r"failed|ended"):
            run(Block(PAGES[0], 1, kind, code), home)
