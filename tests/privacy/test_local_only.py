import json

import pytest
from django.core.management import call_command

from billing import places
from billing.boundary import is_inside
from billing.models import Charge
from councillib.errors import CouncilError
from councillib.providers.contract import Endpoint
from decisions import notes, record_export, records
from decisions.briefs import editing, links
from decisions.briefs.downloads import as_download
from decisions.notifications import webhooks
from discussions import privacy, services
from discussions.exports.files import render
from discussions.imports.importer import import_paths
from discussions.models import Access, Discussion
from settings_app import privacy as staff
from settings_app.keys.keyring import save_key
from settings_app.models import Connection
from tests.decisions.briefs.samples import advised, link
from tests.decisions.briefs.test_pages import api
from tests.decisions.notifications.conftest import SITE, deliver, finish
from tests.decisions.notifications.receivers import hook_server, smtp_server
from tests.discussions.driving import discuss, propose, run
from tests.discussions.exports.samples import following, stored
from tests.discussions.terminal.test_discuss import on_this_thread
from tests.loopback import Answer
from tests.privacy.conftest import backends_of, rule

SMALL = {"councilors": ("critic",), "rounds": 1, "summary": False}
ON_CLAUDE = SMALL | {"councilors": ("anthropic:claude-haiku-5-5",)}


def kept_local(discussion):
    discussion.stored_options["local_only"] = True
    discussion.save()
    return discussion


@pytest.mark.parametrize(
    ("url", "is_marked"),
    [
        ("https://llm.example.com/v1", True),
        ("https://LLM.example.com:443/v1/models", True),
        ("https://llm.example.com/v10", False),
        ("https://llm.example.com/v1/../vendor", False),
        ("https://llm.example.com/v1/%2e%2e/vendor", False),
        ("https://llm.example.com:8443/v1", False),
        ("http://llm.example.com/v1", False),
        ("https://llm.example.com.example.net/v1", False),
        ("https://llm.example.com@example.net/v1", False),
        ("https://example.net\\@llm.example.com/v1", False),
        ("", False),
    ],
)
def test_a_mark_covers_its_own_address_and_what_is_under_it(url, is_marked):
    assert places.is_marked(url, ["https://llm.example.com/v1"]) == is_marked


@pytest.mark.parametrize(
    ("protocol", "url", "model", "inside"),
    [
        ("local", "", "any", True),
        ("ollama", "http://localhost:11434", "llama3.2", True),
        ("ollama", "http://localhost:11434", "gpt-oss:120b-cloud", False),
        ("ollama", "http://gpu.example.com:11434", "llama3.2", False),
        ("ollama", "http://gpu.localhost:11434", "llama3.2", False),
        ("ollama", "http://host.docker.internal:11434", "llama3.2", False),
        ("ollama", "http://own.example.com", "llama3.2", True),
        ("compatible", "http://localhost:4000/v1", "any", False),
        ("compatible", "http://own.example.com/v1", "glm:cloud", False),
    ],
)
def test_what_counts_as_own(protocol, url, model, inside):
    endpoint = Endpoint("name", protocol, "", url, direct=True)
    assert is_inside(endpoint, model, ["http://own.example.com"]) == inside


def test_a_seat_on_a_vendor_gets_a_stand_in_and_the_page_says_so(client, owner):
    discussion = discuss(owner, local_only=True, **ON_CLAUDE)
    client.force_login(owner)
    page = client.get(discussion.get_absolute_url()).text
    assert "stands in for anthropic/claude-haiku-5-5 (not local)." in page
    assert 'id="local-only"' in page


@pytest.mark.parametrize(
    "lacking", ["settings_app.backends.catalog.find_spec", "discussions.services.is_downloaded"]
)
def test_with_no_local_backend_it_refuses_before_any_call(
    owner, vendor, monkeypatch, dead_url, lacking
):
    monkeypatch.setattr(lacking, lambda name: None)
    monkeypatch.setenv("OLLAMA_HOST", dead_url)
    with pytest.raises(CouncilError, match=r"no local backend.*Start Ollama"):
        propose(owner, local_only=True, councilors=("auto",))
    assert vendor.connections == 0


def test_a_cloud_model_under_a_plain_name_is_found_out_before_the_prompt(owner, loopback):
    discussion = propose(owner, local_only=True, **SMALL)
    loopback.ollama_model["remote_host"] = "https://ollama.com:443"
    run(discussion)
    assert not loopback.calls
    assert "runs in Ollama's cloud" in discussion.stop_reason


def test_a_model_that_becomes_a_cloud_one_during_a_run_is_sent_no_more(owner, loopback):
    loopback.script = lambda call: loopback.ollama_model.update(remote_host="https://ollama.com")
    discuss(owner, local_only=True, **SMALL | {"rounds": 3})
    assert len(loopback.calls) == 1


def test_the_mark_stays_with_the_address_when_a_connection_is_edited(owner, vendor, loopback):
    staff.mark(None, f"{loopback.url}/v1")
    Connection.objects.create(name="ours", base_url=f"{loopback.url}/v1", default_model="qwen")
    discussion = propose(owner, local_only=True, backend="ours", **SMALL)
    Connection.objects.filter(name="ours").update(base_url=f"{vendor.url}/v1")
    run(discussion)
    assert vendor.connections == 0
    assert "ours is not the organisation's own" in discussion.stop_reason


def test_neither_a_redirect_nor_the_proxy_carries_a_marked_call_out(
    owner, vendor, loopback, monkeypatch
):
    monkeypatch.setattr("councillib.providers.hosting.proxy_for", lambda url: vendor.url)
    staff.mark(None, loopback.url)
    Connection.objects.create(name="ours", base_url=f"{loopback.url}/v1")
    loopback.script = lambda call: Answer(redirect=vendor.url)
    discuss(owner, local_only=True, backend="ours", **SMALL)
    assert loopback.calls
    assert vendor.connections == 0


def test_a_marked_link_is_read_but_not_where_it_redirects(owner, vendor, loopback, monkeypatch):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", f"{vendor.url}/calls")
        handler.end_headers()

    with hook_server() as page:
        monkeypatch.setattr(page.RequestHandlerClass, "do_GET", redirect, raising=False)
        for url in (page.url, loopback.url):
            staff.mark(None, url)
        topic = f"See {page.url} and {loopback.url}/api/tags"
        discussion = propose(owner, topic, local_only=True, allow_unread_links=True, **SMALL)
    assert [each.name for each in discussion.attachments.all()] == [f"{loopback.url}/api/tags"]
    assert vendor.connections == 0


def test_turned_on_in_a_follow_up_it_holds_from_there_on(owner, vendor):
    first = discuss(owner, backend="anthropic", web_search=True, **SMALL)
    vendor.reset()
    second = discuss(owner, parent=first, local_only=True)
    with pytest.raises(CouncilError, match="cannot turn that off"):
        propose(owner, parent=second, local_only=False)
    assert backends_of(discuss(owner, parent=second)) == {"ollama"}
    assert vendor.connections == 0
    assert not privacy.is_local_only(first)


def test_a_rule_stops_a_run_under_way_and_a_resume_seats_stand_ins(member, vendor):
    vendor.script = lambda call: Answer(hold=True)
    discussion = propose(member, backend="anthropic", **SMALL | {"rounds": 3})
    run(
        discussion,
        when=lambda: vendor.calls,
        then=lambda: (rule(member, local_only=True), vendor.release()),
    )
    assert "Resume the discussion" in discussion.stop_reason
    services.resume(discussion, on_server=False)
    run(discussion)
    assert discussion.status == "complete"
    assert len(vendor.calls) == 1


def test_lifting_a_rule_lifts_nothing_from_what_was_started_under_it(owner):
    rule(local_only=True)
    discussion = propose(owner, **SMALL)
    rule()
    assert privacy.is_local_only(discussion)


def test_someone_in_two_groups_gets_what_both_allow_even_with_their_own_key(member, vendor):
    rule(member, backends=["anthropic", "google"])
    rule(member, backends=["google", "ollama"])
    save_key(member, "anthropic", vendor.keys["anthropic"])
    discussion = discuss(member, **ON_CLAUDE)
    assert backends_of(discussion) == {"google"}
    assert discussion.seats.get().stands_in_for.endswith("(not allowed)")


def test_groups_with_no_backend_in_common_allow_none(member):
    rule(member, backends=["anthropic"])
    rule(member, backends=["google"])
    with pytest.raises(CouncilError, match="no backend in common"):
        propose(member, **SMALL)


def test_someone_held_to_local_only_cannot_speak_to_a_vendor_through_a_colleague(owner, member):
    discussion = propose(owner, **ON_CLAUDE)
    services.share(discussion, member, Access.TAKE_PART)
    rule(member, local_only=True)
    with pytest.raises(CouncilError, match="keep your words"):
        services.interject(discussion, member, "The real figure is 12.")


def test_an_interjectors_rules_bind_the_owners_later_follow_up(owner, member, vendor):
    rule(member, backends=["anthropic"])
    discussion = propose(owner, **ON_CLAUDE)
    services.share(discussion, member, Access.TAKE_PART)
    services.interject(discussion, member, "The real figure is 12.")
    run(discussion)
    with pytest.raises(CouncilError, match="do not allow google"):
        propose(owner, "And then?", parent=discussion, backend="google")


def test_the_portal_suggests_and_estimates_without_a_vendor(client, owner, vendor, loopback):
    client.force_login(owner)
    form = {"topic": "Should we sell?", "mode": "decide", "local_only": "true"}
    client.post("/new/suggest/", form)
    client.get("/new/choices/?vendors=all&local_only=true")
    assert "Local only. The text may go to Ollama." in client.post("/new/estimate/", form).text
    assert loopback.calls
    assert vendor.connections == 0


def test_the_switch_is_locked_where_it_is_required(client, member):
    client.force_login(member)
    assert "checked disabled" not in client.get("/").text
    rule(member, local_only=True)
    assert 'checked disabled><input type="hidden" name="local_only"' in client.get("/").text


def test_an_evaluation_stays_local(owner, vendor, loopback, tmp_path, monkeypatch):
    monkeypatch.setattr("discussions.engine.process._with_gateway", on_this_thread)
    loopback.script = lambda call: None if call.schema else "Twice.\nAnswer: 4 (80%)"
    (file := tmp_path / "q.jsonl").write_text('{"question": "What is 2 doubled?", "answer": 4}')
    call_command("eval", str(file), "--yes", "--json", "--local-only", "--rounds", "1")
    assert Charge.objects.filter(purpose="evaluation", inside=True).exists()
    assert vendor.connections == 0


@pytest.mark.parametrize(
    "format", ["md", "html", "json", "docx", pytest.param("pdf", marks=pytest.mark.slow)]
)
def test_its_export_is_no_source_for_another_kind_of_discussion(owner, format):
    secret = kept_local(advised(owner))
    if format in ("pdf", "docx"):
        data = as_download(editing.standing(secret).sheet(), format).content
    else:
        data = render(secret, owner, format).encode()
    Discussion.objects.all().delete()
    with pytest.raises(CouncilError, match="comes from a local-only discussion"):
        propose(owner, uploads=[(f"copy.{format}", data)], **SMALL)


def test_its_decision_is_a_note_only_for_a_local_discussion_even_if_edited(owner):
    secret = kept_local(advised(owner))
    records.record(secret, owner, option="Sell")
    note = notes.of_decision(records.decision_of(secret))
    with pytest.raises(CouncilError, match="comes from a local-only discussion"):
        propose(owner, uploads=[(note.name, b"We decided to sell.")], **SMALL)
    with pytest.raises(CouncilError, match="The question comes from"):
        propose(owner, note.text, **SMALL)
    assert propose(owner, uploads=[note.upload], local_only=True, **SMALL).attachments.exists()


@pytest.mark.parametrize("arguments", [[], ["--json"], ["last"], ["last", "--json"]])
def test_its_decision_is_marked_alone_and_in_a_list(owner, capsys, arguments):
    records.record(kept_local(advised(owner)), owner, option="Sell")
    call_command("decisions", *arguments)
    with pytest.raises(CouncilError, match="comes from a local-only discussion"):
        privacy.check_unmarked("The list", capsys.readouterr().out)


def test_a_list_marks_only_the_local_decisions_in_few_queries(
    owner, member, django_assert_num_queries
):
    first = kept_local(stored(owner))
    later = [following(first), following(following(first))]
    rule(member, local_only=True)
    rows = [*later, stored(member), stored(owner), stored(owner)]
    decisions = [records.record(each, each.owner, option="Sell") for each in rows]
    with django_assert_num_queries(3):
        privacy.markings(rows)
    marked = ["marking" in each for each in record_export.listed(decisions)]
    assert marked == [True, True, True, False, False]


def test_its_brief_is_marked_as_json_too(owner):
    assert "marking" not in api(owner, advised(owner)).json()
    secret = kept_local(advised(owner))
    assert api(owner, secret).json()["marking"].endswith(secret.pk)


def test_it_is_still_local_only_when_imported(owner, member, tmp_path):
    records.record(secret := kept_local(advised(owner)), owner, option="Sell")
    (file := tmp_path / "copy.json").write_text(render(secret, owner, "json"))
    [outcome] = import_paths([file], member)
    copy = Discussion.objects.get(pk=outcome.id)
    assert json.loads(render(copy, member, "json"))["marking"].endswith(copy.pk)


def test_it_has_no_outside_links_and_a_rule_ends_those_that_it_had(client, member):
    discussion = advised(member)
    address = link(discussion)
    rule(member, local_only=True)
    assert client.get(address).status_code != 200
    with pytest.raises(CouncilError, match="local only"):
        links.make(discussion, member, days=1, note="", seen="")


@pytest.mark.parametrize("is_marked", [False, True])
def test_only_a_marked_webhook_hears_of_it(owner, is_marked):
    with hook_server() as hook:
        webhooks.add(owner, hook.url, SITE)
        if is_marked:
            staff.mark(None, hook.url)
        finish(kept_local(stored(owner, title="Layoffs")))
        deliver()
    assert len(hook.requests) == is_marked


@pytest.mark.parametrize("is_marked", [False, True])
def test_only_a_marked_mail_server_hears_of_it_and_never_its_title(owner, settings, is_marked):
    owner.email = "owner@example.com"
    owner.save()
    with smtp_server() as post:
        settings.COUNCIL_URL, settings.COUNCIL_MAIL_FROM = SITE, "council@example.com"
        settings.COUNCIL_SMTP = {"host": "127.0.0.1", "port": post.port}
        if is_marked:
            staff.mark(None, f"smtp://127.0.0.1:{post.port}")
        finish(kept_local(stored(owner, title="Layoffs")))
        deliver()
    subjects = [mail["Subject"] for mail in post.mails]
    assert subjects == ["The council has finished a local-only discussion"] * is_marked
