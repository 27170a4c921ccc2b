"""Runs git on a clone in the home: never prompting, never for long, and running nothing of it."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from councillib.errors import CouncilError
from councillib.text import printable
from councilors.storage import files, remotes

TIME_LIMIT = 120
MAX_RESTRICTED_BYTES = 200 * files.MEGABYTE

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "core.quotePath=false",
    "commit.gpgSign=false",
    "gc.autoDetach=false",
    "merge.autoStash=false",
    "submodule.recurse=false",
)
_RESTRICTED_SETTINGS = (
    "core.symlinks=false",
    "http.followRedirects=false",
    "transfer.fsckObjects=true",
)
_GROWING = ("clone", "fetch", "merge", "read-tree")
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}
# Set when Council is run from a git hook. They would aim every command at that repository.
_OTHER_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|.*OBJECT_DIR.*)"
)
_NEEDS_SIGN_IN = re.compile(r"could not read (Username|Password)|Authentication failed|publickey")


class GitError(CouncilError):
    """Git ran, and refused."""


@dataclass(frozen=True)
class Author:
    name: str
    email: str


@dataclass(frozen=True)
class Git:
    path: Path
    # For a URL from someone who is not staff: public HTTPS only, and nothing of the server's.
    restricted: bool
    # A file to use in place of the clone's own index.
    index: Path | None = None

    def run(self, *arguments: str, url: str = "", author: Author | None = None) -> str:
        """Runs git for its text. `url` is given by the commands that use the network."""
        return self.pipe(*arguments, url=url, author=author).decode(errors="replace").rstrip("\n")

    def pipe(
        self, *arguments: str, data: bytes = b"", url: str = "", author: Author | None = None
    ) -> bytes:
        """Runs git with `data` as its input, and returns its output untouched."""
        settings = [*_SETTINGS, *(self._restrictions(url) if self.restricted else ())]
        if author:
            settings += [f"user.name={author.name}", f"user.email={author.email}"]
        options = [part for setting in settings for part in ("-c", setting)]
        command = ["git", "-C", str(self.path), "--literal-pathspecs", *options, *arguments]
        environment = self._environment()
        if self.index:
            environment["GIT_INDEX_FILE"] = str(self.index)
        bounded = self.path if self.restricted and arguments[0] in _GROWING else None
        status, output, errors = _execute(command, environment, data, bounded)
        if status:
            said = (errors or output).decode(errors="replace")
            raise GitError(self._explain(arguments[0], said, url))
        return output

    def _restrictions(self, url: str) -> list[str]:
        if not url:
            return list(_RESTRICTED_SETTINGS)
        pin = remotes.public_pin(url)
        # An older git would ignore the pin without a word.
        version = re.findall(rb"\d+", _execute(["git", "--version"], self._environment())[1])
        if [int(number) for number in version[:2]] < [2, 37]:
            raise CouncilError("This server's git is older than 2.37, so only staff can use it.")
        return [*_RESTRICTED_SETTINGS, f"http.curloptResolve={pin}"]

    def _environment(self) -> dict[str, str]:
        if self.restricted:
            kept = {k: v for k, v in os.environ.items() if k in ("PATH", "GIT_SSL_CAINFO")}
            # Without a HOME, curl would look the account's up and read its .netrc.
            kept |= {"HOME": os.devnull, "GIT_CONFIG_GLOBAL": os.devnull}
            kept |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_ALLOW_PROTOCOL": "https"}
        else:
            kept = {k: v for k, v in os.environ.items() if not _OTHER_REPOSITORY.fullmatch(k)}
            kept["GIT_ALLOW_PROTOCOL"] = "https:http:ssh:git:file"
        # If the clone has lost its .git, a repository around the home must not take its place.
        return kept | _NO_PROMPTS | {"GIT_CEILING_DIRECTORIES": str(self.path.parent)}

    def _explain(self, action: str, output: str, url: str) -> str:
        lines = [line for line in output.splitlines() if line and not line.startswith("hint:")]
        detail = remotes.hide_credentials(" ".join(lines), url).replace(str(self.path), ".")
        if _NEEDS_SIGN_IN.search(output):
            detail = (
                "the repository does not exist, or needs a sign-in that it did not get. Check "
                "the URL, or add it again with a token, as https://NAME:TOKEN@host/path."
            )
        return printable(f"git {action} failed: {detail[:1000]}")


def _execute(
    command: list[str], environment: dict[str, str], data: bytes = b"", bounded: Path | None = None
) -> tuple[int, bytes, bytes]:
    """Runs a command. `bounded` is a folder that may not grow past the size limit."""
    with tempfile.TemporaryFile() as given:
        given.write(data)
        given.seek(0)
        process = _start(command, environment, given)
    with process:
        try:
            output, errors = _wait(process, bounded)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGTERM)
    return process.returncode, output, errors


def _start(
    command: list[str], environment: dict[str, str], given: IO[bytes]
) -> "subprocess.Popen[bytes]":
    try:
        # In a session of its own, ssh has no terminal to ask on, and helpers can be ended too.
        return subprocess.Popen(
            command,
            env=environment,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except FileNotFoundError:
        raise CouncilError("git is not installed. Install it, or add a folder instead.") from None


def _wait(process: "subprocess.Popen[bytes]", bounded: Path | None) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + TIME_LIMIT
    while time.monotonic() < deadline:
        result = None
        # Never chained to our own error: this one repeats the command, and with it any token.
        with suppress(subprocess.TimeoutExpired):
            result = process.communicate(timeout=0.5)
        if bounded and files.disk_usage(bounded) > MAX_RESTRICTED_BYTES:
            limit = MAX_RESTRICTED_BYTES // files.MEGABYTE
            raise CouncilError(f"The repository is larger than {limit} MB. Ask staff to add it.")
        if result:
            return result
    raise CouncilError(f"git did not finish in {TIME_LIMIT} seconds. Check the URL and network.")
