"""Reading the settings file, with errors that name the key at fault."""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from recognd.protocol.errors import RecogndError
from recognd.settings import BadSetting, Camera, Login, Settings, Text, Webhook, locations
from recognd.settings.mistakes import explain_syntax, flatten, in_plain_words, line_of

MAX_BYTES = 1_000_000
TABLE_NAME = re.compile(r"\w[\w .-]{0,63}")
SCHEME = re.compile(r"[A-Za-z][\w+.-]*:")
OPENCV_FILE = re.compile(r"opencv:(?!\d+$)([^:!]+)")
LOGIN_WITHOUT_SCHEME = re.compile(r"(?![A-Za-z][\w+.-]*://|/\w|opencv:)[^:]*:.*@")

T = TypeVar("T")


def load_settings(path: Path | None = None) -> Settings:
    """Read the given file, or the one that `locations.find_config` finds, or use the defaults."""
    path = path or locations.find_config()
    path = path.absolute() if path else None
    text = ""
    try:
        text = _read(path) if path else ""
        return _build(tomllib.loads(text), path)
    except OSError as error:
        refused = isinstance(error, PermissionError) and locations.is_system_config(path)
        problem = f"{error.strerror}{'; use sudo' if refused else ''}"
    except UnicodeDecodeError:
        problem = "not UTF-8 text; save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        problem = explain_syntax(error, text)
    except BadSetting as error:
        line = line_of(error.key, text)
        problem = f"line {line}: {error}" if line else str(error)
    except (ValueError, RecursionError) as error:
        problem = str(error)
    raise RecogndError(f"{path or 'the default settings'}: {problem}")


def salvage_runtime_dir(path: Path) -> Path:
    """Return the `runtime_dir` of a file that cannot be loaded as a whole."""
    with suppress(OSError, ValueError):
        for line in _read(path).splitlines():
            with suppress(KeyError, TypeError, ValueError):
                return _resolved(tomllib.loads(line)["runtime_dir"], path.absolute().parent)
    return locations.default_runtime_dir(path)


def convert(table: Mapping[str, Any], schema: type[T], folder: Path, where: str = "") -> T:
    """Check a table against its schema. Relative paths start at `folder`."""

    def to_path(_: type, value: object) -> Path:
        if not isinstance(value, str | Path) or not value or "\0" in str(value):
            raise TypeError("Expected a path in quotes")
        return _resolved(value, folder)

    _refuse_unknown_keys(table, inspect.type_info(schema), where)
    for key, value in flatten(table, where):
        numbers = value if isinstance(value, list) else [value]
        if any(isinstance(number, float) and not math.isfinite(number) for number in numbers):
            raise BadSetting(key, "nan and inf are not allowed")
    try:
        return msgspec.convert(table, schema, dec_hook=to_path, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        key = where + re.split(r"[`\[]", place)[0]
        if isinstance(cause := error.__cause__, BadSetting):
            key, problem = f"{key.rstrip('.')}.{cause.key}", cause.problem
        raise BadSetting(key.strip("."), in_plain_words(problem)) from None


def password_of(login: Login) -> str | None:
    """Return the password itself, wherever the settings say that it is kept."""
    if login.password_credential is None:
        return login.password
    return read_credential(login.password_credential)


def read_credential(name: str) -> str:
    try:
        return locations.find_credential(name).read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError):
        raise RecogndError(
            f"cannot read the credential {name!r}; "
            "give it to the unit with LoadCredential=, and restart the service"
        ) from None


def suggestion(word: str, known: Iterable[str], listed: int = 20) -> str:
    """End an error about an unknown word with the nearest known one, or all if they are few."""
    known = sorted(known)
    if nearest := difflib.get_close_matches(word.lower(), known, 1, 0.5):
        return f"; did you mean {nearest[0]!r}?"
    return f"; choose from {', '.join(known)}" if 0 < len(known) <= listed else ""


def _read(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise ValueError(f"larger than {MAX_BYTES // 10**6} MB, so not a settings file")
    return text


def _build(table: dict[str, Any], path: Path | None) -> Settings:
    folder = path.parent if path else Path.cwd()
    table.setdefault("state_dir", locations.default_state_dir(path))
    table.setdefault("runtime_dir", locations.default_runtime_dir(path))
    table.setdefault("models_dir", f"{table['state_dir']}/models")
    cameras, plugins = _take_named_tables(table, "cameras"), _take_named_tables(table, "plugins")
    webhooks = _take_named_tables(table, "webhooks")
    return msgspec.structs.replace(
        convert(table, Settings, folder),
        config_dir=folder,
        cameras={name: _camera(keys, folder, f"cameras.{name}.") for name, keys in cameras.items()},
        plugins=plugins,
        webhooks={
            name: convert(keys, Webhook, folder, f"webhooks.{name}.")
            for name, keys in webhooks.items()
        },
    )


def _take_named_tables(table: dict[str, Any], kind: str) -> dict[str, dict[str, Any]]:
    tables, advice = table.pop(kind, {}), f"write one [{kind}.NAME] table for each"
    if not isinstance(tables, dict):
        raise BadSetting(kind, advice)
    for name, keys in tables.items():
        if not isinstance(keys, dict):
            raise BadSetting(f"{kind}.{name}", advice)
        if not TABLE_NAME.fullmatch(name):
            allowed = "up to 64 letters, digits, spaces, '.', '_' and '-'"
            raise BadSetting(f"{kind}.{name}", f"a name may have {allowed}")
    return tables


def _camera(table: dict[str, Any], folder: Path, where: str) -> Camera:
    if isinstance(source := table.get("source"), str):
        source = source.strip()
        if LOGIN_WITHOUT_SCHEME.match(source):  # as a file's name, it would be logged in full
            raise BadSetting(
                f"{where}source", "an address starts with rtsp://, http:// or the like"
            )
        if source.isdecimal():
            source = int(source)
        elif file := OPENCV_FILE.fullmatch(source):
            source = f"opencv:{_resolved(file[1], folder)}"
        elif source not in ("", "push") and not SCHEME.match(source):
            source = str(_resolved(source, folder))
        table = table | {"source": source}
    return convert(table, Camera, folder, where)


def _resolved(path: str | Path, folder: Path) -> Path:
    return folder / os.path.expanduser(path)  # noqa: PTH111 - Path's raises on `~nobody`


def _refuse_unknown_keys(table: object, schema: inspect.Type, where: str) -> None:
    if not (isinstance(table, Mapping) and isinstance(schema, inspect.StructType)):
        return
    fields = {field.name: field.type for field in schema.fields if field.name != "config_dir"}
    for key, value in table.items():
        if key not in fields:
            advice = _where_it_belongs(key, where) or suggestion(key, fields)
            raise BadSetting(where + key, f"unknown key{advice}")
        _refuse_unknown_keys(value, fields[key], f"{where}{key}.")


def _where_it_belongs(key: str, where: str) -> str:
    """A key is easily typed below the wrong header, or below one that is still a comment."""
    top = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    tables = top | {"cameras.NAME": Camera, "webhooks.NAME": Webhook}
    homes = [
        f"under [{name}]"
        for name, kind in tables.items()
        if key in getattr(kind, "__struct_fields__", ())
    ]
    if where and top.get(key) in (Path, Text) and key != "config_dir":
        homes = ["above the first table"]
    return f"; it belongs {' or '.join(homes)}" if homes else ""
