"""People's names: any text, stored as typed, and compared as a reader would compare them."""

import secrets
import unicodedata

from recognd.protocol.errors import RecogndError

MAX_LENGTH = 200
JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling


def clean_name(name: str) -> str:
    """Return a name in its stored form, or raise if it cannot be one."""
    if len(name) > 10 * MAX_LENGTH:
        raise RecogndError(f"a name may have at most {MAX_LENGTH} characters")
    visible = (char for char in name if char in JOINERS or unicodedata.category(char) != "Cf")
    name = unicodedata.normalize("NFC", " ".join("".join(visible).split()))
    if not name.strip(JOINERS + " "):
        raise RecogndError("a name cannot be empty")
    if len(name) > MAX_LENGTH:
        raise RecogndError(f"a name may have at most {MAX_LENGTH} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise RecogndError(f"the name {name!a} holds control characters or is not UTF-8")
    return name


def new_id(size: int = 16) -> str:
    """Return so many random bytes in hex, never in a form that a spreadsheet takes for a number."""
    while (text := secrets.token_hex(size)).replace("e", "", 1).isdigit():
        pass
    return text


def stem_of(name: str) -> str:
    """Return as much of a name as leaves room for a number after it."""
    return name[: MAX_LENGTH - 10].rstrip()


def name_key(name: str) -> str:
    """Return what all spellings of one name share. Not casefold: Weiß is not Weiss."""
    return unicodedata.normalize("NFC", clean_name(name).lower().replace("\u2019", "'"))
