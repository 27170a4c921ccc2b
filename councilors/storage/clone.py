"""A repository's clone in the home: pulling, merging, committing and pushing."""

from contextlib import suppress
from dataclasses import dataclass

from councillib.errors import CouncilError
from councillib.text import printable
from councilors.storage import files, trees
from councilors.storage.git import Author, Git, GitError
from councilors.storage.merge import Outcomes, Side

MAX_DIFF = 100_000
UPSTREAM = "@{upstream}"
REWRITTEN = "The repository's history was rewritten. What it took back will be dropped here too."


@dataclass(frozen=True)
class Merge:
    """A merge that has been worked out, and has changed nothing yet."""

    base: str
    is_rewritten: bool
    here: str
    outcomes: Outcomes[str]
    # What a person must see and choose between. Empty if the two sides fit together.
    conflict: str


@dataclass(frozen=True)
class Clone(Git):
    def create(self, url: str, branch: str) -> None:
        self.path.mkdir(parents=True)
        options = ["--single-branch", "--no-tags", "--origin=origin", "--template="]
        options += [f"--branch={branch}"] if branch else []
        self.run("clone", "--quiet", *options, "--", url, ".", url=url)
        if not self.run("branch", "--show-current"):
            raise CouncilError(f"{branch!r} is a tag. Name a branch, so that it can be synced.")

    def set_url(self, url: str) -> None:
        """Replaces the URL if the new one works, so that a wrong token does not end a good one."""
        self.run("ls-remote", "--", url, "HEAD", url=url)
        self.run("remote", "set-url", "--", "origin", url, url=url)

    def pull(self) -> Merge | None:
        """Fetches and fast-forwards, or changes no file and returns the merge that is needed."""
        self.run("fetch", "--quiet", "origin", url=self._url())
        if not self._withdrawn_base():
            with suppress(GitError):
                self.run("merge", "--quiet", "--ff-only", UPSTREAM)
                return None
        return self.plan_merge()

    def plan_merge(self) -> Merge:
        """Works out the merge of the files here with the repository as it was last fetched."""
        withdrawn = self._withdrawn_base()
        base, here = withdrawn or self._common_base(), trees.snapshot(self)
        outcomes = trees.merged(self, base, here, UPSTREAM)
        parts = [REWRITTEN if withdrawn else "", self._diff(outcomes.theirs, outcomes.mine)]
        return Merge(base, bool(withdrawn), here, outcomes, "\n".join(filter(None, parts)))

    def merge(self, plan: Merge, prefer: Side, author: Author) -> None:
        """Carries out a merge. Edits that were not committed stay so."""
        head = UPSTREAM
        # After a forced push, joining the histories would publish again what it took back.
        if self._is_ahead() and not plan.is_rewritten:
            tree = trees.merged(self, plan.base, "HEAD", UPSTREAM).preferring(prefer)
            parents = ("-p", "HEAD", "-p", UPSTREAM)
            head = self.run("commit-tree", tree, *parents, "-m", "Merge edits", author=author)
        self.run("add", "--all")
        self.run("read-tree", "-m", "-u", plan.here, plan.outcomes.preferring(prefer))
        self.run("reset", "--quiet", "--mixed", head, "--")

    def unpushed(self) -> str:
        """Shows what has changed here since the repository was last pulled."""
        return self._diff(self._withdrawn_base() or self._common_base(), trees.snapshot(self))

    def commit(self, message: str, author: Author) -> bool:
        """Commits every edit, and says whether there was any."""
        self.run("add", "--all")
        names = self.run("diff", "--cached", "--name-only").splitlines()
        if names:
            subject = f"Edit {names[0]}" + (f" and {len(names) - 1} more" if names[1:] else "")
            self.run("commit", "--quiet", f"--message={message or subject}", author=author)
        return bool(names)

    def push(self) -> bool:
        """Pushes, and says whether there was anything to push."""
        if not self._is_ahead():
            return False
        self.run("push", "--quiet", "origin", "HEAD", url=self._url())
        return True

    def has_unpushed_work(self) -> bool:
        return bool(self.run("status", "--porcelain", "--ignored")) or self._is_ahead()

    def identity(self) -> Author | None:
        """Reads from git's own configuration who is committing."""
        with suppress(GitError):
            return Author(*(self.run("config", f"user.{key}") for key in ("name", "email")))
        return None

    def _diff(self, theirs: str, mine: str) -> str:
        plain = ("--no-ext-diff", "--no-textconv", "--no-color")
        sides = ("--src-prefix=theirs/", "--dst-prefix=mine/")
        diff = self.run("diff", *plain, *sides, theirs, mine, "--")
        if len(diff) > MAX_DIFF:
            # The digest lets a change in the rest still be noticed.
            rest = files.fingerprint(diff)
            diff = f"{diff[:MAX_DIFF]}\n@@ The rest ({rest}) is too long to show."
        return printable(diff)

    def _withdrawn_base(self) -> str:
        """Finds the fetched commit that the work here builds on, if the repository dropped it."""
        with suppress(GitError):
            branch = self.run("rev-parse", "--symbolic-full-name", UPSTREAM)
            base = self.run("merge-base", "--fork-point", branch)
            if self.run("rev-list", "--max-count=1", f"{UPSTREAM}..{base}"):
                return base
        return ""

    def _common_base(self) -> str:
        """Finds where the two histories parted, or else gives an empty tree."""
        with suppress(GitError):
            return self.run("merge-base", "HEAD", UPSTREAM)
        return self.run("mktree")

    def _is_ahead(self) -> bool:
        return bool(self.run("rev-list", "--max-count=1", f"{UPSTREAM}..HEAD"))

    def _url(self) -> str:
        return self.run("config", "remote.origin.url")
