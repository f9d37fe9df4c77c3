"""Whatever a bundled plugin can do, a third party's can do."""

import ast
from pathlib import Path

import recognd.plugin

ROOT = Path(__file__).parents[2]


def imports(*patterns):
    """Return (file, dotted name) for everything that some files import."""
    found = []
    for path in (path for pattern in patterns for path in ROOT.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found += [(path, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                found += [(path, f"{node.module}.{alias.name}") for alias in node.names]
    assert found
    return found


def test_plugins_import_only_the_public_api():
    public = {f"recognd.plugin.{name}" for name in recognd.plugin.__all__}
    used = imports("plugins/recognd_*/**/*.py", "plugins/example_*/recognd_*/**/*.py")
    private = [(path, name) for path, name in used if name.split(".")[0] == "recognd"]
    assert [(path, name) for path, name in private if name not in public] == []


def test_the_core_imports_no_plugin():
    used = imports("recognd/**/*.py")
    assert [(path, name) for path, name in used if name.startswith("recognd_")] == []
