"""Checking a camera's certificate, before it is sent a password."""

import hashlib
import re
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any

from recognd.capture.addresses import Address
from recognd.capture.feed import SECONDS_TO_ANSWER
from recognd.protocol.errors import Unavailable

PEM = re.compile(f"{ssl.PEM_HEADER}.+?{ssl.PEM_FOOTER}", re.DOTALL)
NAME_KINDS = ("DNS", "IP Address")
OLD_CIPHERS = "DEFAULT:@SECLEVEL=0"
"""Weak ones too, but none that lacks encryption or a certificate."""
OP_LEGACY_SERVER_CONNECT = 0x4
"""Python names it from 3.12 on."""


class Trust:
    """Whom a connection to one camera may trust.

    A camera's own certificate seldom bears the address that it was given. If `ca_file` holds that
    very certificate, it is pinned: its fingerprint alone is checked, and old TLS is put up with.
    """

    def __init__(self, address: Address, ca_file: Path | None) -> None:
        self._address = address
        self.file = str(ca_file) if ca_file else ssl.get_default_verify_paths().cafile
        self.fingerprint: str | None = None
        """Set if the certificate is pinned."""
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
            with self._shake_hands(_lenient_context()) as connection:
                presented = _fingerprint(connection.getpeercert(binary_form=True))
            if presented in (_fingerprint(ssl.PEM_cert_to_DER_cert(pem)) for pem in own):
                self.context, self.fingerprint = _lenient_context(), presented

    def connect(self) -> ssl.SSLSocket:
        """Shake hands with the camera, or say why not."""
        connection = self._shake_hands(self.context)
        if self.fingerprint not in (None, _fingerprint(connection.getpeercert(binary_form=True))):
            connection.close()
            raise self.refusal("it is no longer the one in ca_file")
        return connection

    def pinned_name(self) -> str | None:
        """Return a name on the pinned certificate, for FFmpeg, which cannot check a fingerprint."""
        if self.fingerprint:
            context = _lenient_context()
            context.verify_mode = ssl.CERT_REQUIRED  # Python parses no certificate unverified
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_verify_locations(self.file)
            with suppress(Unavailable), self._shake_hands(context) as connection:
                return _name_on(connection.getpeercert())
        return None

    def refusal(self, reason: str) -> Unavailable:
        host, port = self._address.endpoint
        endpoint = "HOST:PORT" if "@" in self._address.rest else f"{host}:{port}"
        return self._address.failure(
            f"its certificate is not trusted ({reason}), so it was sent no password. To trust the "
            f"camera's own, save it with `openssl s_client -connect {endpoint} -cipher "
            f"{OLD_CIPHERS} </dev/null | openssl x509 >camera.crt`, and give that file as the "
            "camera's ca_file"
        )

    def _shake_hands(self, context: ssl.SSLContext) -> ssl.SSLSocket:
        host, port = self._address.endpoint
        try:
            with socket.create_connection((host, port), SECONDS_TO_ANSWER) as plain:
                return context.wrap_socket(plain, server_hostname=host)
        except ssl.SSLCertVerificationError as error:
            raise self.refusal(error.verify_message.rstrip(".")) from None
        except ssl.SSLError as error:
            if not context.check_hostname:
                raise self._address.failure(f"no TLS handshake ({error.reason})") from None
        except OSError as error:
            raise self._address.failure(error.strerror or "it does not answer") from None
        self._shake_hands(_lenient_context()).close()
        raise self.refusal("its TLS is too old for any but a pinned one")


def _lenient_context() -> ssl.SSLContext:
    """Verifies nothing: whoever uses it must check the fingerprint, or send nothing."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.options |= OP_LEGACY_SERVER_CONNECT
    context.set_ciphers(OLD_CIPHERS)
    return context


def _fingerprint(certificate: bytes | None) -> str:
    return hashlib.sha256(certificate or b"").hexdigest()


def _name_on(certificate: Any) -> str | None:
    names = [value for kind, value in certificate.get("subjectAltName", ()) if kind in NAME_KINDS]
    names += [
        value for part in certificate["subject"] for key, value in part if key == "commonName"
    ]
    return next(iter(names), None)
