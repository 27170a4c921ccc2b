"""The call that turns a repaired document into Markdown."""

import re

import anydoc

from councillib.documents.converters.result import PROTECTED, TOO_COMPLEX, UnreadableError

# Models read the text as it stands and quote it, so "12\*40" must be "12*40". Formulas keep theirs.
_ESCAPE = re.compile(r"(\$\$[^$]{1,2000}\$\$|(?<!\\)\$[^$\n]{1,500}\$)|\\([][*_#.<>~`$!()&+\\-])")
_MARKUP = re.compile(r'<a id="[^"]*"></a>|\\$', re.MULTILINE)


def to_markdown(data: bytes, kind: anydoc.Format) -> str:
    try:
        return unescaped(anydoc.to_markdown_bytes(data, kind, ocr="reject"))
    except anydoc.EncryptedError as error:
        raise UnreadableError(PROTECTED) from error
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(TOO_COMPLEX) from error


def unescaped(markdown: str) -> str:
    return _MARKUP.sub("", _ESCAPE.sub(lambda found: found[1] or found[2], markdown))
