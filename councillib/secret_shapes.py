"""What keys and passwords look like, for logs and sources alike."""

import re
from collections.abc import Iterator
from functools import cache

# A key's first characters, and the rest of it.
KEYS = (
    ("sk-", r"(?=[\w-]{0,60}(?:[A-Z]|[0-9a-f]{24}))[\w-]{24,}"),
    ("AIza", r"[\w-]{35}"),
    ("GOCSPX-", r"[\w-]{24,}"),
    ("ya29.", r"[\w.-]{40,}"),
    ("gAAAAA", r"[\w=-]{60,}"),
    ("eyJ", r"[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{20,}"),
    ("github_pat_", r"\w{40,}"),
    ("SG.", r"[\w-]{22}\.[\w-]{43}"),
    *((start, r"[A-Z0-9]{16}\b") for start in ("AKIA", "ASIA")),
    *((f"gh{kind}_", r"[A-Za-z0-9]{36,}") for kind in "pousr"),
    *((f"xox{kind}-", r"[A-Za-z0-9-]{20,}") for kind in "abpr"),
    *((start, r"(?=[\w-]{0,30}[A-Z0-9])[\w.-]{19,}\w") for start in ("glpat-", "nvapi-", "tvly-")),
    *((start, r"[A-Za-z0-9]{30,}") for start in ("hf_", "npm_", "r8_", "pplx-", "csk-")),
    *((start, r"[A-Za-z0-9]{20,}") for start in ("gsk_", "xai-", "sk_live_", "rk_live_", "whsec_")),
    ("-----BEGIN ", r"[A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\w\s+/=\\\"',:#]{60,}"),
)

# Searching for a literal is many times faster than ignoring case, so each spelling is listed.
_PASSWORD_NAMES = (
    *("assword", "ASSWORD", "asswd", "ASSWD", "assphrase", "ASSPHRASE"),
    *("_PASS", "_PWD", "Pwd", "pwd"),
)
_KEY_NAMES = ("ecret", "ECRET", "oken", "OKEN", "key", "Key", "KEY")
_KINDS_OF_KEY = re.compile(r"(?:api|secret|access|private|account|signing)[_-]?key\Z", re.I)
_ASSIGNED = r"""
    (?:["']\]?)?(?P<sign>:[ ]?str(?:ing)?[ ]?=[ ]?|[ ]{0,20}(?::=|=>|={1,3})[ ]{0,3}|:[ ]{0,20})
    (?: b?(?P<quote>["'])(?P<quoted>(?:(?!(?P=quote))[^\n]){4,200})(?P=quote)
      | (?P<bare>[^\s"'`,;&<>|\\]{4,200}+)(?=[ \t]*(?:$|\#|\|)|[;&"'`]|(?P<more>[ ])) )
"""
_IN_CONTEXT = (
    ("://", r"[^\s/:@\"']{0,100}:(?P<value>[^\s/\"'<>]{1,200})@(?=[\w\[$%{])"),
    ("Bearer ", r"(?=[\w.~+/=-]{0,40}\d)(?P<value>[\w.~+/=-]{16,})"),
    ("ation: Basic ", r"(?P<value>[A-Za-z0-9+/=]{8,})"),
    ("assword>", r"(?P<value>[^\s<>]{1,200})</"),
)

_PLACEHOLDER = re.compile(
    r"""\$[A-Za-z_]+|\$[A-Z_0-9]+|.*(?:\$[{(]|\{\{|\{[\w.\[\]]*\}|\[masked|\[hidden).*|<.*>|%.*[s%]
    |[*x.:•…]+|!\w+|true|false|yes|no|none|null|nil|str|string\??|required|optional""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMES_A_SECRET = re.compile(r"\D*(?:pass|pwd|secret|token|key)\D*[12]?", re.IGNORECASE)
_EXPRESSION = re.compile(
    r".*[][(){}].*|[-+*@$:=/~.].*|[A-Za-z_][\w?]*(?:(?:\.|::)[A-Za-z_][\w?!]*)+"
)
_SECRET_IN_A_NAME = re.compile(r"(?i:_(?:pass|pwd|secret|token|key)|(?:password|token|key)_)|.Key")
_CODE_FILE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|rb|go|rs|java|kt|scala|swift|php|cs|[ch](?:pp)?|ex|lua|dart|vue)\Z"
)
_SETTINGS_FILE = re.compile(r"\.(?:ini|cfg|cnf|conf|properties|ya?ml|txt|log|service)\Z", re.I)


def mask_secrets(text: str, name: str = "") -> tuple[str, int]:
    """Mask keys and passwords without moving any line, and count them.

    `name` is the file's: a bare word is a value in a file of settings, and a variable in code.
    """
    parts, done = [], 0
    for start, end, label in sorted(_secrets(text, name)):
        if start >= done:
            parts += [text[done:start], f"[masked {label}]"]
        parts[-1] += "\n" * text.count("\n", max(start, done), end)
        done = max(done, end)
    return "".join([*parts, text[done:]]), len(parts) // 2


def _secrets(text: str, name: str) -> Iterator[tuple[int, int, str]]:
    for start, rest in KEYS:
        unjoined = f"(?<![A-Za-z0-9_-]{re.escape(start)})" if start[0] != "-" else ""
        for key in _matches(text, start, unjoined + rest):
            yield *key.span(), "key"
    for start, rest in _IN_CONTEXT:
        for match in _matches(text, start, rest):
            if not _is_stand_in(match["value"]):
                yield *match.span("value"), "password"
    for start in (*_PASSWORD_NAMES, *_KEY_NAMES):
        is_password = start in _PASSWORD_NAMES
        for match in _matches(text, start, f"(?x:{_ASSIGNED})"):
            if _assigns_secret(match, is_password, name):
                span = match.span("quoted" if match["quoted"] else "bare")
                yield *span, "password" if is_password else "key"


def _matches(text: str, start: str, rest: str) -> Iterator[re.Match[str]]:
    return _pattern(start, rest).finditer(text) if start in text else iter(())


@cache
def _pattern(start: str, rest: str) -> re.Pattern[str]:
    return re.compile(re.escape(start) + rest, re.MULTILINE | re.ASCII)


def _is_stand_in(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value) or _NAMES_A_SECRET.fullmatch(value))


def _assigns_secret(match: re.Match[str], is_password: bool, name: str) -> bool:
    value, sign = match["quoted"] or match["bare"], match["sign"]
    label = match.string[max(0, match.start() - 10) : match.start() + 3].lower()
    if label.endswith("key") and not _KINDS_OF_KEY.search(label):
        return False
    # In `shown ? "password" : "text"` nothing is assigned.
    is_choice = (
        match.string[max(0, match.start() - 4) : match.start()].replace(" ", "")[-3:-1] == '?"'
    )
    if is_choice or _is_stand_in(value) or "://" in value:
        return False
    if match["bare"] and _is_code(match, name):
        return False
    has_digit = any(map(str.isdigit, value))
    if not is_password:
        # "token" and "secret" also name parsers' symbols and the places where secrets are kept.
        shortest = 16 if label.endswith("oke") else 8
        return len(value) >= shortest and has_digit and " " not in value and not _is_words(value)
    if match["quoted"]:
        # With spaces it may be a form's label, or the code between two strings.
        return " " not in value or ("=" in sign and value.replace(" ", "").isalnum())
    is_environment = sign == "=" and match[0][1].isupper() and not value.isupper()
    return has_digit or is_environment or bool(_SETTINGS_FILE.search(name) and not match["more"])


def _is_code(match: re.Match[str], name: str) -> bool:
    """Whether a value without quotes is a variable, a type or an expression."""
    if _EXPRESSION.fullmatch(match["bare"]):
        return True
    # With no spaces around the sign, it may lie in a command or a connection string.
    if match["sign"] == "=" or _SETTINGS_FILE.search(name):
        return False
    return bool(_CODE_FILE.search(name) or _SECRET_IN_A_NAME.search(match["bare"]))


def _is_words(value: str) -> bool:
    """Whether it is a name such as "tls-cert-2024"."""
    parts = re.split(r"[-_./]", value)
    is_short = all(part.isalpha() or len(part) <= 4 for part in parts)
    return is_short and (value.islower() or value.isupper())
