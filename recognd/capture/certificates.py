"""Checking a camera's certificate, before it is sent a password."""

import hashlib
import re
import socket
import ssl
from pathlib import Path
from typing import Any

from recognd.capture.addresses import Address
from recognd.capture.feed import SECONDS_TO_ANSWER
from recognd.protocol.errors import Unavailable

PEM = re.compile(f"{ssl.PEM_HEADER}.+?{ssl.PEM_FOOTER}", re.DOTALL)
NAME_KINDS = ("DNS", "IP Address")


class Trust:
    """Whom a connection to one camera may trust.

    A camera's own certificate seldom bears the address that it was given. If `ca_file` holds that
    very certificate, the name on it proves nothing more, and so it may be any.
    """

    def __init__(self, address: Address, ca_file: Path | None) -> None:
        self._address = address
        self.file = str(ca_file) if ca_file else ssl.get_default_verify_paths().cafile
        self.name: str | None = None
        self.fingerprint: str | None = None
        """These two are set if `ca_file` holds the camera's own certificate."""
        try:
            self.context = ssl.create_default_context(cafile=self.file)
            own = PEM.findall(ca_file.read_text("latin-1")) if ca_file else []
        except ssl.SSLError:
            raise Unavailable(f"ca_file: {ca_file} holds no certificate in PEM form") from None
        except OSError as error:
            raise Unavailable(f"ca_file: cannot read {ca_file}: {error.strerror}") from None
        self.context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # few home-made ones would pass
        self.context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if own and address.is_encrypted:
            self.context.check_hostname = False
            with self.connect() as connection:
                presented = connection.getpeercert(binary_form=True) or b""
                if presented in map(ssl.PEM_cert_to_DER_cert, own):
                    self.name = _name_on(connection.getpeercert())
                    self.fingerprint = hashlib.sha256(presented).hexdigest()
            self.context.check_hostname = self.fingerprint is None

    def connect(self) -> ssl.SSLSocket:
        """Shake hands with the camera, or say why not."""
        host, port = self._address.endpoint
        try:
            with socket.create_connection((host, port), SECONDS_TO_ANSWER) as plain:
                return self.context.wrap_socket(plain, server_hostname=host)
        except ssl.SSLCertVerificationError as error:
            raise self.refusal(error.verify_message.rstrip(".")) from None
        except ssl.SSLError as error:
            raise self._address.failure(f"no TLS handshake ({error.reason})") from None
        except OSError as error:
            raise self._address.failure(error.strerror or "it does not answer") from None

    def refusal(self, reason: str) -> Unavailable:
        host, port = self._address.endpoint
        endpoint = "HOST:PORT" if "@" in self._address.rest else f"{host}:{port}"
        return self._address.failure(
            f"its certificate is not trusted ({reason}), so it was sent no password. To trust the "
            f"camera's own, save it with `openssl s_client -connect {endpoint} </dev/null | "
            "openssl x509 >camera.crt`, and give that file as the camera's ca_file"
        )


def _name_on(certificate: Any) -> str | None:
    names = [value for kind, value in certificate.get("subjectAltName", ()) if kind in NAME_KINDS]
    names += [
        value for part in certificate["subject"] for key, value in part if key == "commonName"
    ]
    return next(iter(names), None)
