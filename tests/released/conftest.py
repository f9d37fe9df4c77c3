import subprocess

import pytest

from tests.docs.blocks import ROOT

FIRST_RELEASE = "f13c185"


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The files of version 0.1.0, from this repository's history."""
    folder = tmp_path_factory.mktemp("release")
    script = f"git -C '{ROOT}' archive {FIRST_RELEASE} | tar -x"
    if subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=folder).returncode:
        pytest.skip("this copy has no git history")
    return folder
