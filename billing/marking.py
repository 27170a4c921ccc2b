"""The words by which a copy of a local-only discussion is known again."""

import re

# Converters wrap lines, Markdown may escape the comma, and a brief has it in capitals.
_MARKING = re.compile(r"L(?i:ocal\s+only\W{1,4}Council\s+discussion\s+[0-9a-f]{12})")


def marking_of(discussion_id: str) -> str:
    return f"Local only, Council discussion {discussion_id}"


def has_marking(text: str) -> bool:
    return _MARKING.search(text) is not None
