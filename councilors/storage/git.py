"""Runs git on a clone in the home: never prompting, never for long, and running nothing of it."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from councillib.errors import CouncilError
from councillib.text import printable
from councilors.storage import files, remotes

TIME_LIMIT = 120
MAX_RESTRICTED_BYTES = 200 * files.MEGABYTE
MAX_DIFF = 100_000
UPSTREAM = "@{upstream}"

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
_GROWING = ("clone", "fetch", "merge")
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
class Clone:
    path: Path
    # For a URL from someone who is not staff: public HTTPS only, and nothing of the server's.
    restricted: bool

    def create(self, url: str, branch: str) -> None:
        self.path.mkdir(parents=True)
        options = ["--single-branch", "--no-tags", "--origin=origin", "--template="]
        options += [f"--branch={branch}"] if branch else []
        self._run("clone", "--quiet", *options, "--", url, ".", url=url)
        if not self._run("branch", "--show-current").strip():
            raise CouncilError(f"{branch!r} is a tag. Name a branch, so that it can be synced.")

    def set_url(self, url: str) -> None:
        self._run("remote", "set-url", "--", "origin", url, url=url)

    def pull(self) -> str:
        """Fast-forwards and returns "", or changes nothing and returns the difference."""
        self._run("fetch", "--quiet", "origin", url=self._url())
        if self._withdrawn_base():
            return self.difference() or "The repository's history was rewritten."
        try:
            self._run("merge", "--quiet", "--ff-only", UPSTREAM)
        except GitError as error:
            return self.difference() or str(error)
        return ""

    def difference(self) -> str:
        """From the repository, as it was last fetched, to the files here."""
        plain = ("--no-ext-diff", "--no-textconv", "--no-color")
        sides = ("--src-prefix=theirs/", "--dst-prefix=mine/")
        return printable(self._run("diff", *plain, *sides, UPSTREAM, "--")[:MAX_DIFF])

    def merge(self, keep_mine: bool, author: Author) -> None:
        """Joins both histories. Where the two changed the same lines, one side wins."""
        side = "ours" if keep_mine else "theirs"
        if not (withdrawn := self._withdrawn_base()):
            self._merge(UPSTREAM, side, author)
            return
        # Joining would publish again what a forced push took back, so only the edits move over.
        tree = f"{UPSTREAM}^{{tree}}"
        rewritten = self._run(
            "commit-tree", tree, "-p", withdrawn, "-m", "Rewritten", author=author
        )
        self._merge(rewritten.strip(), side, author)
        self._run("reset", "--soft", UPSTREAM)
        self.commit("", author)

    def _withdrawn_base(self) -> str:
        """The fetched commit that the work here builds on, if the repository no longer has it."""
        with suppress(GitError):
            branch = self._run("rev-parse", "--symbolic-full-name", UPSTREAM).strip()
            base = self._run("merge-base", "--fork-point", branch).strip()
            if self._run("rev-list", "--max-count=1", f"{UPSTREAM}..{base}"):
                return base
        return ""

    def _merge(self, commit: str, side: str, author: Author) -> None:
        merge = ("merge", "--ff", "--no-edit", "--allow-unrelated-histories", f"-X{side}", commit)
        try:
            self._run(*merge, author=author)
        except GitError:
            # Git leaves undecided a file that one side deleted and the other changed.
            undecided = self._run("diff", "--name-only", "--diff-filter=U", "-z").split("\0")[:-1]
            if not undecided:
                raise
            for name in undecided:
                try:
                    self._run("checkout", f"--{side}", "--", name)
                except GitError:
                    self._run("rm", "--force", "--", name)
            self._run("add", "--all")
            self._run("commit", "--no-edit", author=author)

    def commit(self, message: str, author: Author) -> bool:
        """False if there was nothing to commit."""
        self._run("add", "--all")
        names = self._run("diff", "--cached", "--name-only").splitlines()
        if names:
            subject = f"Edit {names[0]}" + (f" and {len(names) - 1} more" if names[1:] else "")
            self._run("commit", "--quiet", f"--message={message or subject}", author=author)
        return bool(names)

    def push(self) -> bool:
        """False if there was nothing to push."""
        if not self._is_ahead():
            return False
        self._run("push", "--quiet", "origin", "HEAD", url=self._url())
        return True

    def has_unpushed_work(self) -> bool:
        return bool(self._run("status", "--porcelain", "--ignored")) or self._is_ahead()

    def identity(self) -> Author | None:
        """Who git's own configuration says is committing."""
        with suppress(GitError):
            name, email = (self._run("config", f"user.{key}").strip() for key in ("name", "email"))
            return Author(name, email)
        return None

    def _is_ahead(self) -> bool:
        return bool(self._run("rev-list", "--max-count=1", f"{UPSTREAM}..HEAD"))

    def _url(self) -> str:
        return self._run("config", "remote.origin.url").strip()

    def _run(self, *arguments: str, url: str = "", author: Author | None = None) -> str:
        """`url` is given by the commands that use the network."""
        settings = [*_SETTINGS, *(self._restrictions(url) if self.restricted else ())]
        if author:
            settings += [f"user.name={author.name}", f"user.email={author.email}"]
        options = [part for setting in settings for part in ("-c", setting)]
        command = ["git", "-C", str(self.path), "--literal-pathspecs", *options, *arguments]
        bounded = self.path if self.restricted and arguments[0] in _GROWING else None
        status, output, errors = _execute(command, self._environment(), bounded)
        if status:
            raise GitError(self._explain(arguments[0], errors or output, url))
        return output

    def _restrictions(self, url: str) -> list[str]:
        if not url:
            return list(_RESTRICTED_SETTINGS)
        pin = remotes.public_pin(url)
        # An older git would ignore the pin without a word.
        version = re.findall(r"\d+", _execute(["git", "--version"], self._environment())[1])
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
    command: list[str], environment: dict[str, str], bounded: Path | None = None
) -> tuple[int, str, str]:
    """`bounded` is a folder that may not grow past the size limit."""
    try:
        # In a session of its own, ssh has no terminal to ask on, and helpers can be ended too.
        process = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except FileNotFoundError:
        raise CouncilError("git is not installed. Install it, or add a folder instead.") from None
    with process:
        try:
            output, errors = _wait(process, bounded)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGTERM)
    return process.returncode, output, errors


def _wait(process: "subprocess.Popen[str]", bounded: Path | None) -> tuple[str, str]:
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
