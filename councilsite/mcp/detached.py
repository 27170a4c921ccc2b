"""Runs a queued discussion in a process that outlives the MCP server, which clients kill freely."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import councilsite


def launch(discussion_id: str) -> None:
    """Returns at once. The working folder and environment, and so the keys, are the server's."""
    # -P keeps the modules of the agent's project from standing in for ours.
    search_path = [str(Path(councilsite.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    subprocess.run(
        [sys.executable, "-P", "-m", __name__, discussion_id],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=True,
    )


def _run(discussion_id: str) -> None:
    # Imported after the fork, so that the server does not wait for them.
    import django

    django.setup()
    from discussions.engine.process import run_here
    from discussions.models import Discussion

    try:
        run_here(Discussion.objects.get(pk=discussion_id), lambda event: None)
    except Exception:
        logging.getLogger("councilsite.mcp").exception("Discussion %s broke", discussion_id)


# The fork leaves an orphan, which a client that kills the server's descendants does not find.
if __name__ == "__main__" and os.fork() == 0:
    _run(sys.argv[1])
