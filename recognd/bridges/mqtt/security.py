"""How the bridge and the broker prove themselves to each other."""

import ipaddress
import ssl

from recognd.protocol.errors import RecogndError
from recognd.settings import Mqtt
from recognd.settings.file import password_of
from recognd.system.tls import trusting

PLAIN_PORT, TLS_PORT = 1883, 8883
MAX_LOGIN_BYTES = 65535


def login(options: Mqtt) -> tuple[str | None, str | None]:
    password = password_of(options)
    if password is not None and options.username is None:
        raise RecogndError("mqtt: a password needs a username")
    if any(len(text.encode()) > MAX_LOGIN_BYTES for text in (options.username, password) if text):
        raise RecogndError(f"mqtt: a username or password has at most {MAX_LOGIN_BYTES} bytes")
    return options.username, password


def tls_context(options: Mqtt) -> ssl.SSLContext | None:
    """Return a context that verifies the broker, or None for a plain connection."""
    if not _uses_tls(options):
        return None
    try:
        context = trusting(options.ca_file)
    except RecogndError as error:
        raise RecogndError(f"mqtt.{error}") from None
    if options.certificate_file:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(options.certificate_file, options.key_file, password="")
        except OSError as error:
            files = f"{options.certificate_file} with {options.key_file or 'no key_file'}"
            not_pem = "not a PEM certificate and its unencrypted key"
            reason = not_pem if isinstance(error, ssl.SSLError) else error.strerror
            raise RecogndError(f"mqtt.certificate_file: {files}: {reason}") from None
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
