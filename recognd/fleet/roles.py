"""The SQL that lets a device in, or shuts it out. An administrator runs it."""

import base64
import hashlib
import hmac
import re
import secrets

from recognd.fleet import schema
from recognd.protocol.errors import RecogndError

SCRAM_ITERATIONS = 4096

# Only roles with this comment are touched, so that a slip cannot change another's password.
_IS_A_DEVICE = "shobj_description(oid, 'pg_authid') = 'recognd device'"
_GRANT = """
DO $role$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '{role}' AND {is_a_device}) THEN
        CREATE ROLE "{role}";
        COMMENT ON ROLE "{role}" IS 'recognd device';
    END IF;
    ALTER ROLE "{role}" LOGIN PASSWORD '{password}';
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO "{role}"', current_database());
    GRANT USAGE ON SCHEMA recognd TO "{role}";
    {push};
END $role$;
"""
_REVOKE = """
DO $role$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '{role}' AND {is_a_device}) THEN
        RAISE 'no device has been granted the role {role}';
    END IF;
    ALTER ROLE "{role}" NOLOGIN PASSWORD NULL;
    REVOKE EXECUTE ON FUNCTION recognd.push FROM "{role}";
    REVOKE USAGE ON SCHEMA recognd FROM "{role}";
END $role$;
"""
_DISCONNECT = """
DO $role$
DECLARE
    backends integer[] = ARRAY(
        SELECT pid FROM pg_stat_activity JOIN pg_roles ON oid = usesysid
        WHERE rolname = '{role}' AND NOT rolcanlogin AND {is_a_device}
    );
BEGIN
    PERFORM pg_terminate_backend(unnest(backends));
EXCEPTION WHEN insufficient_privilege THEN
    -- CREATEROLE gives no right to end a role's connections, but does give one to join the role.
    BEGIN
        GRANT "{role}" TO CURRENT_USER;
        PERFORM pg_terminate_backend(unnest(backends));
        REVOKE "{role}" FROM CURRENT_USER;
    EXCEPTION WHEN insufficient_privilege THEN
        RAISE '{role} is shut out, and its open connections can do nothing; '
            'to end them too, run this as a member of pg_signal_backend';
    END;
END $role$;
"""


def grant(role: str, password: str, *, read_only: bool, hashed: bool = True) -> list[str]:
    """Return statements that also create or migrate the schema. `hashed` hides the password."""
    push = "REVOKE {} FROM {}" if read_only else "GRANT {} TO {}"
    own = _GRANT.format(
        role=_checked(role),
        is_a_device=_IS_A_DEVICE,
        password=_scram_verifier(password) if hashed else password.replace("'", "''"),
        push=push.format("EXECUTE ON FUNCTION recognd.push", f'"{role}"'),
    )
    return [schema.script(), own]


def revoke(role: str) -> list[str]:
    """The first is committed by the time of the second, so the device cannot slip back in."""
    return [
        each.format(role=_checked(role), is_a_device=_IS_A_DEVICE)
        for each in (_REVOKE, _DISCONNECT)
    ]


def _checked(role: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,62}", role, re.ASCII):
        raise RecogndError("a role's name has up to 63 of the letters a to z, digits, and . _ -")
    return role


def _scram_verifier(password: str) -> str:
    """RFC 5802. libpq can only make one while it is connected."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, SCRAM_ITERATIONS)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    parts = (base64.b64encode(part).decode() for part in (salt, stored_key, server_key))
    return "SCRAM-SHA-256${}:{}${}:{}".format(SCRAM_ITERATIONS, *parts)
