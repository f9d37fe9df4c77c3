import subprocess

import pytest

from tests.support import program
from tests.vision.conftest import door, finder

__all__ = ["door", "finder"]


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """Each .crt has its .key beside it. Like most cameras', `own` bears no address."""
    folder = tmp_path_factory.mktemp("certificates")

    def make(name, *options, key="ec -pkeyopt ec_paramgen_curve:P-256", field="CN"):
        files = [
            "-keyout",
            f"{name}.key",
            "-out",
            f"{name}.crt",
            "-subj",
            f"/{field}=IP Cam {name}",
        ]
        request = f"req -x509 -nodes -newkey {key}".split()
        command = [program("openssl"), *request, *files, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("own")
    make("rsa", key="rsa:2048")
    make("short", key="rsa:1024")
    make("nameless", field="O")
    make("authority")
    signed = ["-CA", "authority.crt", "-CAkey", "authority.key"]
    signed += ["-addext", "basicConstraints=CA:FALSE", "-addext"]
    make("signed", *signed, "subjectAltName=IP:127.0.0.1")
    make("misnamed", *signed, "subjectAltName=DNS:another.example")
    return folder
