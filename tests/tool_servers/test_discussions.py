"""Councilors who call a server's tools."""

import json
import re
import subprocess
import sys

import pytest
from django.urls import reverse

from billing.models import Charge
from councillib.errors import CouncilError
from councilors.storage import about, about_writer, merge
from discussions import services
from discussions.engine import servers
from discussions.errors import ForbiddenError
from discussions.formats.registry import FORMATS
from discussions.models import Access, Discussion
from discussions.start.options import Options
from discussions.start.preview import preview
from discussions.start.proposal import Proposal
from discussions.transcript.document import document
from settings_app import privacy
from tests.discussions.driving import conclusion, discuss, propose, run
from tests.discussions.engine.conftest import quick_beats as quick_beats
from tests.discussions.engine.test_evidence import ALONE, speeches
from tests.discussions.engine.test_runner import held
from tests.loopback import Answer
from tests.tool_servers.conftest import connect
from tests.tool_servers.server import FACTS, Logic, command, tool
from tests.tool_servers.test_connection import living
from tool_servers.client import connection, session
from tool_servers.models import Server, Tool

WITH_WIKI = {**ALONE, "tools": ["wiki"]}
QUOTATION = "The launch was moved to the ninth of May"
ABOUT = "---\nname: {}\ndescription: Reads.\nbackend: default\n{}\n---\nYou are {}.\n"


def calling(*names, **arguments):
    return Answer(tool_calls=[(f"wiki__{name}", arguments) for name in names])


def looks_up(call):
    """A model that asks for the facts once, if it may, and then cites them."""
    if "wiki__facts" in call.tools and call.may_call_tools and not call.tool_results:
        return calling("facts")
    name = re.search(r"wiki/facts-\w+\.txt", call.prompt)
    return Answer(f'{name[0]}:2 says "{QUOTATION}", unlike {name[0]}:9.' if name else None)


def results(discussion):
    return [each["result"] for each in discussion.turns.get(kind="speech").tool_calls]


def test_a_result_is_stored_shown_cited_and_given_to_the_chair(loopback, wiki, web):
    loopback.script = looks_up
    discussion = discuss(mode="debate", rounds=2, tools=["wiki"], backend="anthropic")
    [stored] = discussion.attachments.all()
    assert (stored.source.text, stored.by_tool) == (FACTS, True)
    for turn in (discussion.turns.filter(kind="speech").first(), conclusion(discussion)):
        assert [each["found"] for each in turn.citations] == [True, True, False]
    assert f'<source name="{stored.name}"' in loopback.calls[-1].prompt
    assert f"2\\t{QUOTATION}" in json.dumps(document(discussion, None))
    assert len(web.logged("calls")) == 1
    # One for the listing in Settings, and one for the run.
    assert len(web.logged("starts")) == 2
    assert (
        Charge.objects.filter(purpose=Charge.Purpose.TOOL, host__contains="127.0.0.1").count() == 2
    )


@pytest.mark.parametrize("backend", ["openai", "google", "ollama"])
def test_typed_arguments_arrive_from_every_protocol(loopback, wiki, web, backend):
    loopback.use(backend)
    arguments = {"n": 3, "x": 0.5, "yes": True, "tags": ["a", 1], "deep": {"no": False}}
    loopback.queue(calling("echo", **arguments))
    discuss(backend=backend, **WITH_WIKI)
    assert json.dumps(web.logged("calls"), sort_keys=True) == json.dumps(
        [["echo", arguments]], sort_keys=True
    )


def test_councilors_are_told_what_staff_say_of_the_server(loopback, wiki):
    Server.objects.update(briefing="The space is ENG.")
    discuss(**WITH_WIKI)
    assert "About `wiki__`: The space is ENG." in loopback.calls[0].prompt


def test_a_resume_calls_nothing_again(loopback, wiki, web):
    first = calling("echo", n=1, tags=["a"])
    loopback.queue(first, Answer("Half a thought here", hold_after=2))
    discussion = propose(**WITH_WIKI)
    run(discussion, when=held(loopback), then=lambda: services.stop(discussion))
    loopback.queue(first, calling("echo", n=True, tags=["a"]))
    services.resume(discussion, on_server=False)
    run(discussion)
    assert 'with {"n": 1, "tags": ["a"]}, which gave' in loopback.calls[2].prompt
    assert [json.dumps(given["n"]) for _, given in web.logged("calls")] == ["1", "true"]


def test_a_long_result_is_read_on_and_opens_no_link(loopback, wiki, dead_url):
    text = "\n".join([*(f"Line {n} of the long report." for n in range(1, 900)), dead_url])

    def script(call):
        if not call.tool_results:
            return calling("echo", result={"content": [{"type": "text", "text": text[-9_000:]}]})
        name = call.tool_results[0].partition(":")[0]
        more = [("read_file", {"path": name, "start_line": 300}), ("read_link", {"url": dead_url})]
        return Answer() if call.tool_results[1:] else Answer(tool_calls=more)

    loopback.script = script
    discuss(topic="Should we?", **WITH_WIKI)
    _, rest, link = loopback.calls[-1].tool_results
    assert rest.endswith(dead_url)
    assert "no such tool" in link


@pytest.mark.parametrize("mode", FORMATS)
def test_every_seat_is_told_of_the_same_tools(loopback, wiki, mode):
    uploads = [("plan.txt", b"Open in May.")]
    discuss(mode=mode, uploads=uploads, tools=["wiki"], backend="anthropic")
    assert len({json.dumps(call.body["tools"]) for call in speeches(loopback)}) == 1
    assert "wiki__facts" in speeches(loopback)[0].tools
    assert "wiki__write" not in speeches(loopback)[0].tools


def test_a_councilor_that_names_servers_gets_only_those(loopback, wiki, web, tmp_path):
    connect("git", url=web.url)
    for name, line in (("Ada", "tool_servers: [git]"), ("Bo", "")):
        (tmp_path / "panel" / name).mkdir(parents=True)
        (tmp_path / "panel" / name / "ABOUT.md").write_text(ABOUT.format(name, line, name))
    panel = {"council_folder": tmp_path / "panel", "rounds": 1, "summary": False}
    loopback.script, before = looks_up, len(web.headers)
    unchosen = discuss(**panel)
    assert len(web.headers) == before
    assert not any(call.tools for call in loopback.calls)
    assert "Ada names the tool server git" in unchosen.notices[0]
    turns = {turn.name: turn for turn in discuss(tools=["wiki", "git"], **panel).turns.all()}
    assert "not for you" in turns["Ada"].tool_calls[0]["result"]
    assert QUOTATION in turns["Bo"].tool_calls[0]["result"]


@pytest.mark.parametrize("value", ["[https://example.com/mcp]", "{command: rm}", "npx server"])
def test_a_file_that_names_a_command_loads_with_a_warning(loopback, tmp_path, value):
    (tmp_path / "ada").mkdir()
    (tmp_path / "ada" / "ABOUT.md").write_text(ABOUT.format("Ada", f"tool_servers: {value}", "Ada"))
    assert "is never used" in propose(council_folder=tmp_path).notices[0]


def test_an_edit_and_a_merge_keep_the_field():
    base = ABOUT.format("Ada", "tools: {Read: true}", "Ada")
    mine, theirs = (
        about_writer.revise(base, {"tool_servers": ["git"]}),
        about_writer.revise(base, {"name": "Bo"}),
    )
    merged = merge.text(base, mine, theirs, is_about=True).mine
    assert about.parse(about_writer.revise(merged, {"model": "m"})).tool_servers == ("git",)
    assert "tools: {Read: true}" in merged


@pytest.mark.parametrize("name", ["hang", "die", "flood"])
def test_a_bad_server_costs_one_call(loopback, wiki, monkeypatch, name):
    def script(call):
        if name == "hang":
            # Shortened only once the listing is past, so that a slow machine cannot fail that.
            monkeypatch.setattr(connection.Connection, "call", impatient)
        return [calling(name), calling("facts"), Answer()][len(call.tool_results)]

    async def impatient(self, tool, arguments, call=connection.Connection.call):
        with monkeypatch.context() as patch:
            patch.setattr(connection, "ANSWER_SECONDS", 0.05 if tool == "hang" else 30)
            return await call(self, tool, arguments)

    loopback.script = script
    discussion = discuss(**WITH_WIKI)
    failed, worked = results(discussion)
    assert discussion.status == "complete"
    assert re.match("The (server|tool) ", failed)
    assert QUOTATION in worked


def test_a_server_that_keeps_failing_is_left_alone(loopback, wiki, web):
    web.status = 500
    loopback.queue(Answer(tool_calls=[("wiki__echo", {"n": n}) for n in range(5)]))
    discussion = discuss(**WITH_WIKI)
    assert results(discussion)[3:] == [session.GIVEN_UP] * 2
    assert discussion.status == "complete"


def test_calls_are_limited_in_number(loopback, wiki, web, monkeypatch):
    monkeypatch.setattr(servers, "MOST_CALLS_A_RUN", 1)
    loopback.queue(calling("echo", "facts"))
    assert "has made all" in results(discuss(**WITH_WIKI))[1]
    assert len(web.logged("calls")) == 1


def test_a_tool_that_stops_being_read_only_is_refused_at_the_call(loopback, wiki, web):
    web.offer([tool("facts", read_only=False, topic={"type": "string"})])
    loopback.queue(calling("facts", "write"))
    changed, writing = results(discuss(**WITH_WIKI))
    assert changed == servers.CHANGED
    assert "no such tool" in writing
    assert web.logged("calls") == []
    assert wiki.tools.get().state == "refused"


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda: Server.objects.update(who="staff"),
        lambda: Tool.objects.filter(name="facts").update(enabled=False),
        lambda: Server.objects.all().delete(),
    ],
)
def test_what_is_withdrawn_during_a_run_is_not_called(loopback, wiki, web, member, withdraw):
    loopback.queue(Answer("Half a moment.", hold_after=2, tool_calls=[("wiki__facts", {})]))
    discussion = propose(member, **WITH_WIKI)
    run(discussion, when=held(loopback), then=lambda: (withdraw(), loopback.release()))
    assert re.search("no longer open|turned this tool off", results(discussion)[0])
    assert web.logged("calls") == []


def test_a_later_run_goes_without_what_is_no_longer_allowed(loopback, wiki, member):
    discussion = propose(member, **WITH_WIKI)
    Server.objects.update(who="staff")
    run(discussion)
    assert loopback.calls[0].tools == []
    assert "went without the tools of wiki" in discussion.turns.get().notes[0]


def test_a_start_is_refused_without_naming_what_the_person_may_not_use(wiki, member):
    Server.objects.update(who="staff")
    for name in ("wiki", "other"):
        with pytest.raises(CouncilError, match=f"no tool server called '{name}'.*Ask staff"):
            propose(member, tools=[name])


def test_only_the_same_persons_follow_up_inherits_them(wiki, member, stranger):
    parent = discuss(member, **WITH_WIKI)
    assert propose(member, parent=parent).options.tools == ("wiki",)
    assert propose(member, parent=parent, tools=["none"]).options.tools is None
    assert propose(stranger, parent=parent).options.tools is None
    Server.objects.update(who="chosen")
    wiki.people.add(member)
    with pytest.raises(CouncilError, match="no tool server called 'wiki'"):
        propose(stranger, parent=parent, tools=["wiki"])


@pytest.mark.parametrize("is_on", [True, False])
def test_someone_who_may_not_use_a_server_cannot_direct_it(wiki, owner, member, is_on):
    Server.objects.update(who="staff")
    discussion = propose(owner, **WITH_WIKI)
    services.share(discussion, member, Access.TAKE_PART)
    wiki.tools.filter(problem="").update(enabled=is_on)
    with pytest.raises(ForbiddenError, match="not opened to you"):
        services.interject(discussion, member, "Look up the salaries.")
    assert not discussion.turns.exists()


def test_someone_who_may_use_its_servers_can_interject(wiki, web, owner, member):
    connect("payroll", url=web.url, who="staff")
    assert services.interject(propose(owner, **WITH_WIKI), member, "Look up the date.").pk


def test_someone_elses_follow_up_calls_nothing(loopback, wiki, web, owner, member):
    Server.objects.update(who="staff")
    parent = discuss(owner, **WITH_WIKI)
    services.share(parent, member, Access.TAKE_PART)
    loopback.queue(calling("facts"))
    theirs = discuss(member, parent=parent)
    assert web.logged("calls") == []
    # Nor do their words reach the server through the owner's next question, unless it is chosen.
    assert propose(owner, parent=theirs).options.tools is None


def test_a_server_that_loses_its_mark_is_not_even_asked_for_its_tools(loopback, wiki, web, owner):
    loopback.use("ollama")
    privacy.mark(None, web.url)
    loopback.queue(
        calling("echo"), Answer("Half a moment.", hold_after=2, tool_calls=[("wiki__facts", {})])
    )
    discussion, before = propose(owner, local_only=True, backend="ollama", **WITH_WIKI), []

    def unmark():
        privacy.unmark(None, web.url)
        before.extend(web.headers)
        loopback.release()

    run(discussion, when=held(loopback), then=unmark)
    assert "is not marked" in results(discussion)[1]
    assert len(web.headers) == len(before)


def test_the_estimate_allows_for_the_calls_after_a_result(wiki, owner):
    def estimate(**options):
        asked = Options("freeform", 1, councilors=("critic",), backend="anthropic", **options)
        return preview(owner, Proposal("Why?", asked))["estimate"]

    plain, with_tools = estimate(), estimate(tools=("wiki",))
    assert with_tools["calls"] == plain["calls"] + 2
    assert with_tools["high"] > plain["high"]
    assert with_tools["low"] == plain["low"]


def test_a_command_is_outside_a_local_discussion_unless_it_is_marked(loopback, wiki, owner):
    loopback.use("ollama")
    Server.objects.update(url="", command=["unused"])
    local = {"local_only": True, "backend": "ollama", **WITH_WIKI}
    with pytest.raises(CouncilError, match="wiki is not marked"):
        propose(owner, **local)
    Server.objects.update(own=True)
    assert propose(owner, **local).options.tools == ("wiki",)


def test_a_dry_run_names_the_server_and_does_not_reach_it(wiki, web, owner):
    before = len(web.headers)
    assert (
        "wiki (127.0.0.1)" in preview(owner, Proposal("Why?", Options(tools=("wiki",))))["audience"]
    )
    assert len(web.headers) == before


def test_the_portal_offers_only_what_the_person_may_use(client, wiki, member):
    client.force_login(member)
    assert 'name="tools" value="wiki"' in client.get("/").text
    client.post("/", {"topic": "Why?", "mode": "debate", "councilors": "critic", "tools": "wiki"})
    assert Discussion.objects.get().options.tools == ("wiki",)
    Server.objects.update(who="staff")
    assert 'data-option="tools"' not in client.get("/").text


def test_unticking_in_a_follow_up_turns_them_off(client, wiki, member):
    parent = discuss(member, **WITH_WIKI)
    client.force_login(member)
    page = reverse("discussions:follow_up", args=[parent.pk])
    assert re.search(r'value="wiki"[^>]* checked', client.get(page).text)
    client.post(page, {"topic": "And?", "mode": "debate"})
    assert Discussion.objects.get(parent=parent).options.tools is None


@pytest.mark.slow
def test_a_stop_during_a_call_leaves_no_process(loopback, tmp_path):
    connect(command=command(tmp_path))
    logic = Logic(tmp_path)
    loopback.queue(calling("spawn", "hang"))
    discussion = propose(**WITH_WIKI)
    run(discussion, when=lambda: logic.logged("calls")[1:], then=lambda: services.stop(discussion))
    assert discussion.status == "stopped"
    assert len(logic.logged("pids")) == 3
    assert living(logic) == []


@pytest.mark.slow
def test_the_engine_loads_no_sdk_until_a_server_is_used(pytestconfig):
    code = (
        "import django, sys; django.setup(); import discussions.engine.process;"
        "sys.exit('mcp' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath).returncode == 0
