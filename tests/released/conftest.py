import subprocess

import pytest

from tests.docs.blocks import ROOT

RELEASES = ["f13c185", "0d5d077"]


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    """The files of each release, from this repository's history."""
    folder = tmp_path_factory.mktemp("release")
    script = f"git -C '{ROOT}' archive {request.param} | tar -x"
    if subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=folder).returncode:
        pytest.skip("this copy has no git history")
    return folder
