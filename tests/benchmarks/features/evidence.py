"""Sources, tables, long answers and evaluations."""

import base64
import json

from tests.benchmarks.features.bench import ADMIN, ONE_TURN, as_flags
from tests.benchmarks.harness import OPTIONS, obedient, stored
from tests.loopback import Answer

KINDS = {
    "pdf": (30, "pages"),
    "docx": (30, "pages"),
    "odt": (30, "pages"),
    "html": (10, "pages"),
    "epub": (100, "pages"),
    "pptx": (30, "slides"),
    "xlsx": (2_000, "rows"),
    "eml": (2, "attachments"),
    "ipynb": (50, "cells"),
    "zip": (50, "files"),
    "jpg": (2, "megapixels"),
}
DEBATE = {"councilors": ["critic", "strategist", "creative"], "rounds": 2, "mode": "debate"}


def sources(bench, scale):
    """Reading each kind in a dry run, and one turn on a PDF and a Word file of 10 pages each"""
    inputs = bench.inputs
    for kind, (size, unit) in KINDS.items():
        files = [("files", (f"a.{kind}", getattr(inputs, kind)(size * scale)))]
        what = f"{kind}, {size:,} {unit}"
        read = bench.api(
            what, "discussions/previews", ONE_TURN | {"topic": "Why?"}, files=files
        ).json()
        assert read["sources"], read["notices"]
    in_each_interface(
        bench,
        "One turn",
        ONE_TURN,
        lambda: {"a.pdf": inputs.pdf(10 * scale), "a.docx": inputs.docx(10 * scale)},
    )


def tables(bench, scale):
    """A CSV file of 6,000 rows, and a debate in which each of 6 turns runs a query"""

    def script(call):
        if "query_tables" in call.tools and call.may_call_tools and not call.tool_results:
            sql = f"SELECT region, sum(amount) FROM orders WHERE units != {call.number} GROUP BY 1"
            return Answer(tool_calls=[("query_tables", {"sql": sql})])
        return obedient(0)(call)

    bench.loopback.script = script
    in_each_interface(
        bench, "Debate", DEBATE, lambda: {"orders.csv": bench.inputs.csv(6_000 * scale)}
    )
    results = [result for call in bench.loopback.calls for result in call.tool_results]
    assert {result.partition(",")[0] for result in results} == {"region"}, results[:1]


def rendering(bench, scale):
    """A debate of 6 turns, each 300 words of tables, code, formulas and citations"""
    source = bench.inputs.lines(300 * scale)

    def script(call):
        if call.schema or call.max_tokens < 4_000:
            return obedient(0)(call)
        text = bench.inputs.answer(2 * scale, source)
        return Answer(chunks=text.splitlines(keepends=True))

    bench.loopback.script = script
    files = {"notes.md": "\n".join(source)}
    [path] = bench.write(files)
    bench.command("Run it", "discuss", "Why?", *as_flags(DEBATE), "--attach", path)
    pk = bench.discuss("Run it", DEBATE | {"topic": "Why?"}, files=_uploads("files", files))
    bench.command("Read it", "history", pk)
    bench.page("Read it", f"/d/{pk}/")
    bench.page("Read it", f"{ADMIN}{pk}/change/")
    assert len(bench.api("Read it", f"discussions/{pk}").content) > 10_000 * scale
    bench.mcp("Read it", "read_discussion", id=pk, transcript_page=1)
    bench.command("Export as HTML", "history", pk, "--format", "html")
    bench.page("Export as HTML", f"/d/{pk}/download.html")
    bench.page("Export as HTML", f"{ADMIN}{pk}/export.html")
    bench.api("Export as HTML", f"discussions/{pk}?format=html")
    bench.api("Export as Markdown", f"discussions/{pk}?format=md")
    quoting = {"text": "Who said so?", "quote": bench.inputs.words(12)}
    bench.api("Comment on a passage", f"discussions/{pk}/comments", quoting)


def evaluation(bench, scale):
    """10 questions"""
    dice, lines = bench.inputs.dice, bench.inputs.lines(1 if bench.is_trial else 10 * scale)
    cases = ({"question": q, "options": OPTIONS, "answer": dice.choice(OPTIONS)} for q in lines)
    [path] = bench.write({"questions.jsonl": "\n".join(map(json.dumps, cases))})
    flags = ("eval", path, "--councilors", *DEBATE["councilors"], "--yes")
    bench.command("Run it", *flags, needed=True)
    bench.command("Report", *flags, "--report")
    query = "SELECT id FROM discussions_evaluation ORDER BY created_at DESC"
    page = f"/admin/discussions/evaluation/{stored(bench.site.home, query)[0]['id']}/"
    bench.page("Its page", f"{page}change/")
    bench.page("Report", f"{page}report.html")


def in_each_interface(bench, what, options, make_files):
    """Each gets files of its own, so that none finds them already stored."""
    question = options | {"topic": "What is the risk?"}
    attached = [word for path in bench.write(make_files()) for word in ("--attach", path)]
    bench.command(what, "discuss", question["topic"], *as_flags(options), *attached)
    bench.discuss_on_page(what, "/", question, _uploads("files", make_files()))
    bench.discuss_on_page(what, f"{ADMIN}add/", question, _uploads("attachments", make_files()))
    bench.discuss(what, question, files=_uploads("files", make_files()))
    encoded = [
        {"name": path.name, "base64": base64.b64encode(path.read_bytes()).decode()}
        for path in bench.write(make_files())
    ]
    bench.mcp(what, "convene", **question, files=encoded, wait_seconds=300)


def _uploads(field, files):
    return [(field, each) for each in files.items()]


GROUPS = (sources, tables, rendering, evaluation)
