import os
from pathlib import Path


def typed_path(text: str | Path) -> Path:
    """With `~` expanded, which a shell does not do in `--option=~/x`.

    Path.expanduser would raise for `~name` when there is no such account.
    """
    return Path(os.path.expanduser(text))  # noqa: PTH111


def real_path(text: str | Path) -> Path:
    """Absolute, with `~` and links resolved. Unlike Path.resolve, a loop of links is no error."""
    return Path(os.path.realpath(typed_path(text)))
