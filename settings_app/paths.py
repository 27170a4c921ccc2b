import os
from pathlib import Path


def typed_path(text: str) -> Path:
    """With `~` expanded, which a shell does not do in `--option=~/x`.

    Path.expanduser would raise for `~name` when there is no such account.
    """
    return Path(os.path.expanduser(text))  # noqa: PTH111
