"""What keys and passwords look like, for logs and sources alike."""

import re
from collections.abc import Callable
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
_PASSWORD_NAMES = ("assword", "ASSWORD", "asswd", "ASSWD", "assphrase", "ASSPHRASE")
_SHORT_PASSWORD_NAMES = ("_PASS", "_PWD", "Pwd", "pwd")
_KEY_NAMES = ("ecret", "ECRET", "oken", "OKEN", "key", "Key", "KEY")
_KINDS_OF_KEY = re.compile(r"(?:api|secret|access|private|account|signing)[_-]?key\Z", re.I)
_ASSIGNED = r"""
    (?:["']\]?)?(?P<sign>:[ ]?str(?:ing)?[ ]?=[ ]?|[ ]{0,20}(?::=|=>|={1,3})[ ]{0,3}|:[ ]{0,20})
    (?: b?(?P<quote>["'])(?P<quoted>(?:(?!(?P=quote))[^\n]){1,200})(?P=quote)
      | (?P<bare>[^\s"'`,;&<>|\\]{1,200})(?=[ \t]*(?:$|\#|\|)|[;&"'`]|(?P<more>[ ])) )
"""
_IN_CONTEXT = (
    ("://", r"[^\s/:@\"']{0,100}:(?P<value>[^\s/\"'<>]{1,200})@(?=[\w\[$%{])"),
    ("Bearer ", r"(?=[\w.~+/=-]{0,40}\d)(?P<value>[\w.~+/=-]{16,})"),
    ("ation: Basic ", r"(?P<value>[A-Za-z0-9+/=]{8,})"),
    ("assword>", r"(?P<value>[^\s<>]{1,200})</"),
)

_PLACEHOLDER = re.compile(
    r"""\$[A-Za-z_]+|\$[A-Z_0-9]+|.*(?:\$[{(]|\{\{|\{[\w.\[\]]*\}|\[masked|\[hidden).*|<.*>|%.*[s%]
    |[*x.•…]+|!\w+|true|false|yes|no|none|null|nil|str|string|required|optional""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMES_A_SECRET = re.compile(r"\D*(?:pass|pwd|secret|token|key)\D*[12]?", re.IGNORECASE)
_EXPRESSION = re.compile(
    r".*[][(){}].*|[-+*@$:=/~.].*|[A-Za-z_][\w?]*(?:(?:\.|::)[A-Za-z_][\w?!]*)+"
)
_SETTINGS_FILE = re.compile(r"\.(?:ini|cfg|cnf|conf|properties|ya?ml|txt|log|service)\Z", re.I)


def mask_secrets(text: str, name: str = "") -> tuple[str, int]:
    """Mask keys and passwords without moving any line, and count them.

    `name` is the file's: a bare word is a value in a file of settings, and a variable in code.
    """
    count = 0

    def mask(match: re.Match[str], group: int | str, label: str) -> str:
        nonlocal count
        count += 1
        start, end = (place - match.start() for place in match.span(group))
        return (
            f"{match[0][:start]}[masked {label}]" + "\n" * match[group].count("\n") + match[0][end:]
        )

    def in_context(match: re.Match[str]) -> str:
        return match[0] if _is_stand_in(match["value"]) else mask(match, "value", "password")

    def assigned(match: re.Match[str]) -> str:
        is_password = not match[0].startswith(_KEY_NAMES)
        if not _assigns_secret(match, is_password, bool(_SETTINGS_FILE.search(name))):
            return match[0]
        group = "quoted" if match["quoted"] else "bare"
        return mask(match, group, "password" if is_password else "key")

    for start, rest in KEYS:
        unjoined = f"(?<![A-Za-z0-9_-]{re.escape(start)})" if start[0] != "-" else ""
        text = _substitute(text, start, unjoined + rest, lambda key: mask(key, 0, "key"))
    for start, rest in _IN_CONTEXT:
        text = _substitute(text, start, rest, in_context)
    for start in (*_PASSWORD_NAMES, *_SHORT_PASSWORD_NAMES, *_KEY_NAMES):
        text = _substitute(text, start, f"(?x:{_ASSIGNED})", assigned)
    return text, count


def _substitute(text: str, start: str, rest: str, replace: Callable[[re.Match[str]], str]) -> str:
    return _pattern(start, rest).sub(replace, text) if start in text else text


@cache
def _pattern(start: str, rest: str) -> re.Pattern[str]:
    return re.compile(re.escape(start) + rest, re.MULTILINE | re.ASCII)


def _is_stand_in(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value) or _NAMES_A_SECRET.fullmatch(value))


def _assigns_secret(match: re.Match[str], is_password: bool, in_settings: bool) -> bool:
    value, sign = match["quoted"] or match["bare"], match["sign"]
    label = match.string[max(0, match.start() - 10) : match.start() + 3]
    if label.lower().endswith("key") and not _KINDS_OF_KEY.search(label):
        return False
    if len(value) < 4 or _is_stand_in(value) or "://" in value:
        return False
    has_digit = any(map(str.isdigit, value))
    if match["bare"] and _EXPRESSION.fullmatch(value):
        return False
    if not is_password:
        # "token" and "secret" also name parsers' symbols and the places where secrets are kept.
        return len(value) >= 16 and has_digit and " " not in value and not _is_words(value)
    if match["quoted"]:
        # With spaces it may be a form's label, or the code between two strings.
        return " " not in value or (sign.strip() == "=" and value.replace(" ", "").isalnum())
    if match["more"] and sign != "=":
        return False
    is_variable = sign == "=" and match[0][1].isupper() and not value.isupper()
    return has_digit or in_settings or is_variable


def _is_words(value: str) -> bool:
    return all(part.isalpha() or len(part) <= 4 for part in re.split(r"[-_./]", value)) and (
        value.islower() or value.isupper()
    )
