"""A git repository to make changes in, and a council that reviews them."""

import os
import re
import subprocess
from pathlib import Path

from discussions import changes
from discussions.changes.unpacking import unpack
from tests.discussions.deciding import stage

SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Tester" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tester@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}
LINES = "".join(f"line {number}\n" for number in range(1, 41))


class Repository:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        command = ["git", "-C", self.path, *arguments]
        done = subprocess.run(command, env=os.environ | SETTINGS, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Work")
        return self.git("rev-parse", "HEAD")

    def uploads(self, ref=None):
        return changes.read(ref, self.path)

    def read(self, ref=None):
        """The diff, the other sources by name, and the notices, as a discussion gets them."""
        read, _ = unpack(self.uploads(ref))
        diff, *touched = read.sources
        return diff.text, {each.name: each.text for each in touched}, " ".join(read.notices)


def reviewers(seats=None, chair="Sound.\n\nAnswer: merge (80%)", ending="I cannot say."):
    """`seats` lists the openings, in the order in which they are asked for."""
    openings = list(seats or ())

    def script(call):
        if "What is your final answer?" in call.prompt:
            return ending
        if stage(call) == "chair":
            return chair
        if stage(call) in ("opening", "rebuttal"):
            return openings.pop(0) if openings else "Fine.\n\nAnswer: merge (70%)"
        return None

    return script


def names_in(diff):
    return re.findall(r"^diff --git a/.* b/(.*)$", diff, re.M)
