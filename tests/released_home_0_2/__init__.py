"""A home as 0.2.0 left it, kept as text, with what 0.2.0 said of it. Its secrets are made up.

`python -m tests.released_home_0_2` made it. Once that release is out, never make it again.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
ANSWERS = FOLDER / "answers.json"
PEOPLE = ("owner", "member", "counsel", "stranger")
BRIEF_LINK = "made-up-link-to-a-brief"


def token_of(name):
    return f"council_made-up-token-of-{name}"
