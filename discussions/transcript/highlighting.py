"""Syntax colours, within a budget. Pygments' patterns can take minutes over the wrong input."""

import time
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

from pygments.lexer import Lexer, RegexLexerMeta
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import STANDARD_TYPES, Text, _TokenType

Pieces = tuple[tuple[_TokenType, str], ...]

# For all the code blocks of one text.
MOST_CHARACTERS = 12_000
# Some other lexers take long to compile, or do all their work before their first token.
LANGUAGES = (
    *("bash", "c", "cpp", "csharp", "css", "diff", "docker", "go", "html", "ini", "java"),
    *("javascript", "json", "kotlin", "lua", "make", "nginx", "php", "powershell", "python"),
    *("jsx", "tsx", "ruby", "rust", "scala", "splus", "sql", "swift", "terraform", "toml"),
    *("typescript", "xml", "yaml", "dart", "elixir", "graphql", "haskell", "julia", "perl"),
)

_SECONDS_A_MATCH = 0.05
# Of CPU time. Ordinary code takes a third of this at most.
_SECONDS_A_TEXT = 0.25


class Highlighter:
    """For one text. Code past its budget of characters or of time is left plain."""

    def __init__(self, room: int = MOST_CHARACTERS) -> None:
        self._room, self._seconds = room, _SECONDS_A_TEXT

    def pieces(self, code: str, info: str) -> Pieces:
        """Together they are exactly `code`. `info` is what follows the opening fence."""
        name = next(iter(info.lower().split()), "")
        if not name or len(code) > self._room or self._seconds < 0 or name not in _aliases():
            return ((Text, code),)
        lexer, started = _lexer(_aliases()[name]), time.thread_time()
        pieces = _lexed(code, lexer)
        self._room -= len(code)
        self._seconds -= time.thread_time() - started
        return pieces or ((Text, code),)


@lru_cache(maxsize=64)
def _lexed(code: str, lexer: Lexer) -> Pieces:
    """Empty if it takes too long."""
    deadline = time.thread_time() + _SECONDS_A_TEXT
    pieces = []
    try:
        for _, kind, text in lexer.get_tokens_unprocessed(code):
            if time.thread_time() > deadline:
                return ()
            while kind not in STANDARD_TYPES:
                kind = kind.parent or Text
            pieces.append((kind, text))
    except TimeoutError:
        return ()
    return tuple(pieces) if "".join(text for _, text in pieces) == code else ()


def _timed_match(lexer: type, pattern: Any, flags: int, state: str) -> Callable[..., Any]:
    import regex

    source = pattern if isinstance(pattern, str) else pattern.get()
    # Otherwise each short match would give up, and wait again for, the interpreter's lock.
    return partial(regex.compile(source, flags).match, timeout=_SECONDS_A_MATCH, concurrent=False)


# Some patterns take exponential time, and a match by `re` cannot be interrupted. Lexers make
# other lexers, so this is set for all of them. A test fails if Pygments stops using it.
RegexLexerMeta._process_regex = _timed_match  # type: ignore[attr-defined]


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, startinline=True)


@cache
def _aliases() -> dict[str, str]:
    return {
        alias: names[0]
        for _, names, *_ in get_all_lexers(plugins=False)
        if not set(names).isdisjoint(LANGUAGES)
        for alias in names
    }
