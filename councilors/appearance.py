"""A councilor's colour and initials, the same in every page and export."""

from zlib import crc32

HUES = 12
# Chosen so that the starters and the verdict roles all differ.
SALT = 29


def hue_of(councilor_id: str) -> int:
    return crc32(councilor_id.encode(), SALT) % HUES


def initials_of(name: str) -> str:
    return "".join(word[0] for word in name.removeprefix("The ").split()[:2])
