"""Writing a new plugin's package from the templates in this folder."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from recognd.host.loader import Plugins
from recognd.plugin import API_VERSION
from recognd.protocol.errors import RecogndError

MAX_LENGTH = 32
# Valid as it stands in a module's name, a package's name, a TOML key and a shell command.
NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*")


def write_package(name: str, folder: Path, installed: Plugins, kind: str = "extractor") -> None:
    """Write every file, or none if one of them exists."""
    if len(name) > MAX_LENGTH or not NAME.fullmatch(name):
        raise RecogndError(
            f"{name[: 2 * MAX_LENGTH]!r} cannot be a plugin's name: use up to {MAX_LENGTH} ASCII "
            "letters and digits, starting with a letter, with - or _ between words"
        )
    module = "recognd_" + name.lower().replace("-", "_")
    if name in {"auto", *(factory.name for factory in installed.factories)} or find_spec(module):
        raise RecogndError(f"the name {name!r} is already taken; see `recognd plugins list`")
    templates = {
        folder / "pyproject.toml": "pyproject.toml.in",
        folder / "README.md": f"{kind}-README.md.in",
        folder / "src" / module / "__init__.py": f"{kind}.py.in",
        folder / "tests" / f"test_{module}.py": f"{kind}-test.py.in",
    }
    for path in templates:
        if path.exists() or path.is_symlink():
            raise RecogndError(f"{path} exists; choose another folder with --dir")
    for path in templates:
        path.parent.mkdir(parents=True, exist_ok=True)
    words = {
        "name": name,
        "module": module,
        "Class": re.sub(r"[_-]", "", name.title()) + kind.title(),
        "kind": kind,
        "api": API_VERSION,
    }
    for path, template in templates.items():
        with path.open("x", encoding="utf-8") as file:
            file.write(Template((files(__name__) / template).read_text("utf-8")).substitute(words))
