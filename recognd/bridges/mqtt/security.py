"""How the bridge and the broker prove themselves to each other."""

import ipaddress
import ssl
from pathlib import Path

from recognd.protocol.errors import RecogndError
from recognd.settings import Mqtt
from recognd.settings.file import password_of

PLAIN_PORT, TLS_PORT = 1883, 8883


def login(options: Mqtt) -> tuple[str | None, str | None]:
    password = password_of(options)
    if password is not None and options.username is None:
        raise RecogndError("mqtt: a password needs a username")
    return options.username, password


def tls_context(options: Mqtt) -> ssl.SSLContext | None:
    """Return a context that verifies the broker, or None for a plain connection."""
    if not _uses_tls(options):
        return None
    try:
        context = ssl.create_default_context(cafile=options.ca_file)
    except OSError as error:
        raise _unusable("ca_file", options.ca_file, error, "a PEM certificate") from None
    if options.ca_file:
        # Python 3.13 turns this on, and it refuses an authority made with no keyUsage extension.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if options.certificate_file:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(options.certificate_file, options.key_file, password="")
        except OSError as error:
            files = f"{options.certificate_file} with {options.key_file or 'no key_file'}"
            wanted = "a PEM certificate and its unencrypted key"
            raise _unusable("certificate_file", files, error, wanted) from None
    elif options.key_file:
        raise RecogndError("mqtt: key_file needs a certificate_file")
    return context


def _uses_tls(options: Mqtt) -> bool:
    has_files = any((options.ca_file, options.certificate_file, options.key_file))
    if options.tls is None:
        return has_files or options.port == TLS_PORT or not _is_this_device(options.host)
    if has_files and not options.tls:
        raise RecogndError("mqtt: ca_file, certificate_file and key_file need tls = true")
    return options.tls


def _is_this_device(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _unusable(key: str, files: Path | str | None, error: OSError, wanted: str) -> RecogndError:
    reason = f"not {wanted}" if isinstance(error, ssl.SSLError) else error.strerror
    return RecogndError(f"mqtt.{key}: {files}: {reason}")
