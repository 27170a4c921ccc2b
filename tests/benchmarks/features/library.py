"""Panels, agent files and git."""

from tests.benchmarks.harness import stored
from tests.discussions.changes.repository import Repository


def panels(bench, scale):
    """50 councilors and 3 saved panels"""
    inputs, ids = bench.inputs, [f"{bench.tag}-{n}" for n in range(50 * scale)]
    if bench.is_trial:
        ids = ids[:4]
    bench.write({f"{each}/ABOUT.md": inputs.about(each, 20) for each in ids})
    bench.command(None, "councilor", "add", bench.folder)
    for number in range(3 * scale):
        bench.api(None, f"panels/p{number}", {"councilors": inputs.dice.sample(ids, 4)}, "PUT")
    bench.page("Front page", "/")
    bench.page("Estimate", "/new/estimate/", {"topic": "Why?", "mode": "debate", "rounds": 2})
    bench.command("Save a panel", "panel", "save", "p0", *ids[:4])
    bench.page("Save a panel", "/new/panels/", {"panel_name": "p1", "councilors": ids[:4]})
    bench.api("Save a panel", "panels/p2", {"councilors": ids[:4]}, "PUT")
    bench.command("List panels", "panel", "list")
    bench.page("List panels", "/admin/discussions/panel/")
    bench.api("List panels", "panels")
    bench.mcp("List panels", "list_councilors")
    question = {"topic": inputs.prose(2), "mode": "decide", "ask_first": False}
    bench.discuss("Decide, with a picked panel", question | {"councilors": ["auto"]})


def agents(bench, scale):
    """10 agent files of 100 lines"""

    def files(prefix):
        names = [f"{bench.tag}-{prefix}{n}" for n in range(10 * scale)]
        about = {name: bench.inputs.about(name, 100) for name in names}
        return {
            f"{n}.md": text.replace("backend: default", "model: inherit")
            for n, text in about.items()
        }

    bench.write(files("c"))
    bench.command("Add them", "councilor", "add", bench.folder)
    bench.command("Add them again", "councilor", "add", bench.folder)
    uploads = [("uploads", each) for each in files("p").items()]
    bench.page("Add them", "/councilors/agents/", {}, uploads)


def merges(bench, scale):
    """A repository with 5 councilors of 50 lines and one of 500, each edited on both sides"""
    sizes = {f"{bench.tag}-{n}": 50 for n in range(5 * scale)} | {f"{bench.tag}-long": 500 * scale}
    remote, theirs = bench.folder / f"{bench.tag}.git", Repository(bench.folder / "theirs")
    theirs.git("init", "--bare", "--initial-branch=main", remote)

    def publish():
        theirs.commit()
        theirs.git("push", remote, "main")

    bench.write(
        {f"theirs/{n}/ABOUT.md": bench.inputs.about(n, lines) for n, lines in sizes.items()}
    )
    publish()
    bench.command("Add it", "councilor", "add", remote.as_uri(), needed=True)
    query = "SELECT id, name FROM councilors_source ORDER BY id DESC"
    pk, name = stored(bench.site.home, query)[0]
    ours = next(bench.site.home.rglob(f"{bench.tag}-long")).parent

    def edit_both():
        """Edits neighbouring lines, which git alone would call a conflict."""
        for each in sizes:
            for side, first in ((ours, 5), (theirs.path, 6)):
                lines = (path := side / each / "ABOUT.md").read_text().splitlines()
                lines[first::25] = bench.inputs.lines(len(lines[first::25]))
                path.write_text("\n".join([*lines, ""]))
        publish()

    def check_merged():
        theirs.git("pull", remote, "main")
        assert theirs.git("rev-parse", "HEAD") == Repository(ours).git("rev-parse", "HEAD")

    edit_both()
    bench.page("Show the edits", f"/councilors/sources/{pk}/")
    bench.page("Merge and push", f"/councilors/sources/{pk}/", {"push": "yes"})
    check_merged()
    edit_both()
    bench.command("Merge and push", "councilor", "sync", name, "--push", needed=True)
    check_merged()


GROUPS = (panels, agents, merges)
