"""A change's names and lines, spelt so that nothing in them is hidden and no line moves."""

import re

from councillib.documents.credentials import holds_credentials
from councillib.text import printable

# A space before "b/" would make a diff's header ambiguous.
_AWKWARD = re.compile(r'[\x00-\x1f\x7f-\x9f\\"\u2028\u2029\udc80-\udcff]| (?=b/)|^ | $')
_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")
_CONTROL_PICTURES = 0x2400
_CODE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|rb|go|rs|java|php|pl|lua|[ch](?:pp)?|cs|(?:ba)?sh|ps1|html?|sql)\Z"
)


def name_of(path: bytes) -> str:
    """Returns a path as one line of text, with `\\xNN` for each byte that would not do."""

    def escaped(found: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in found[0].encode(errors="surrogateescape"))

    return _AWKWARD.sub(escaped, path.decode(errors="surrogateescape"))


def path_of(name: str) -> bytes:
    return _ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), name.encode())


def visible(text: str) -> str:
    """Shows controls as symbols. A lone carriage return ends a comment in many languages."""
    text = text.replace("\r\n", "\n")
    return printable(_CONTROL.sub(lambda found: chr(_CONTROL_PICTURES + ord(found[0])), text))


def is_code(name: str) -> bool:
    return bool(_CODE.search(name))


def is_secret(name: str) -> bool:
    """Judges code by its own name alone, so that a folder's name cannot keep it from review."""
    return any(map(holds_credentials, [name] if is_code(name) else name.split("/")))
