"""The files of a change that bring in something which no seat was shown."""

import re

NOT_SHOWN = "Not shown, as with all"
# A file's own lines all begin with a sign, so none can pass for one of these.
_HEADER = re.compile(
    rf'^(?:diff --git .* "?b/(?P<name>.*?)"?$|(?P<deleted>deleted file mode )'
    rf"|{NOT_SHOWN} |Binary files? |GIT binary patch)",
    re.MULTILINE,
)


def unread_files(diff: str) -> list[str]:
    """Leaves out a deleted file, of which there is nothing more to know."""
    unread, name = [], ""
    for header in _HEADER.finditer(diff):
        if header["name"] or header["deleted"]:
            name = header["name"] or ""
        elif name:
            unread.append(name)
    return unread
