import json

import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from billing.models import Allowance
from discussions.models import Access, Discussion
from tests.benchmarks.stock import stock
from tests.discussions.exports import samples
from tests.discussions.exports.elements import assert_inert
from tests.discussions.history.old_files import old_file, save


def url(name, *args):
    return reverse(f"admin:discussions_discussion_{name}", args=args)


@pytest.fixture
def staff(client, member):
    member.is_staff = True
    member.save()
    client.force_login(member)
    return member


@pytest.fixture
def superuser(client, owner):
    client.force_login(owner)
    return owner


def test_staff_cannot_reach_a_private_discussion(client, staff, stranger):
    private = samples.verdict(stranger)
    pk = private.pk
    assert pk not in client.get(url("changelist"), {"q": "orders"}).text
    for address in (
        *(url(name, pk) for name in ("change", "follow_up")),
        url("export", pk, "json"),
        url("infographic", pk, private.infographics.get().pk),
    ):
        assert client.get(address).status_code == 404
    for name in ("act", "delete"):
        assert client.post(url(name, pk), {"act": "stop", "post": "yes"}).status_code == 404


def test_staff_who_can_only_read_cannot_act(client, staff, stranger):
    shared = samples.stored(stranger, status="stopped", site_access=Access.READ)
    assert 'value="resume"' not in client.get(url("change", shared.pk)).text
    for name in ("act", "delete", "follow_up"):
        assert client.post(url(name, shared.pk), {"act": "resume"}).status_code == 403
    for action in ("resume", "delete_selected"):
        client.post(url("changelist"), {"action": action, "_selected_action": shared.pk, "post": 1})
    assert Discussion.objects.get().status == "stopped"


def test_a_search_tells_a_superuser_nothing_of_what_is_private(client, superuser, stranger):
    discussion = samples.verdict(stranger)
    assert discussion.pk not in client.get(url("changelist"), {"q": "crashes"}).text
    Discussion.objects.update(site_access=Access.READ)
    assert discussion.pk in client.get(url("changelist"), {"q": "crashes"}).text


def test_a_superuser_reads_searches_and_exports_but_sees_no_prompt(client, superuser, stranger):
    discussion = samples.verdict(stranger)
    for query in (discussion.title[1:8], discussion.pk):
        assert url("change", discussion.pk) in client.get(url("changelist"), {"q": query}).text
    for address in (url("change", discussion.pk), url("export", discussion.pk, "md")):
        text = client.get(address).text
        assert "Crashes are rare" in text and samples.SECRET_PROMPT not in text
    assert client.get(url("changelist"), {"seats__prompt__startswith": "A"}).status_code == 400


def test_hostile_text_is_inert(client, superuser):
    html = client.get(url("change", samples.hostile(superuser).pk)).text
    assert_inert(html[html.index('<div class="breadcrumbs">') :].partition("</main>")[0])


def test_the_list_does_not_query_for_each_row(client, superuser):
    counts = []
    for seed, count in enumerate((1, 10)):
        stock(count, superuser, seed=seed, words_per_turn=20)
        with CaptureQueriesContext(connection) as queries:
            client.get(url("changelist"))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_start_stop_resume_follow_up_and_delete(client, staff, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test")
    assert "The Critic (critic)" in client.get(url("add")).text
    assert (
        "belongs to verdict mode"
        in client.post(url("add"), {"topic": "?", "always_debate": 1}).text
    )
    notes = SimpleUploadedFile("notes.txt", b"Facts.")
    client.post(url("add"), {"topic": "Tabs?", "mode": "debate", "attachments": notes})
    first = Discussion.objects.get()
    assert (first.owner, first.on_server, first.attachments.get().content.text) == (
        staff,
        True,
        "Facts.",
    )
    for act, status in [("stop", "stopped"), ("resume", "queued"), ("stop", "stopped")]:
        client.post(url("act", first.pk), {"act": act})
        assert Discussion.objects.get().status == status
    client.post(url("follow_up", first.pk), {"topic": "And spaces?"})
    second = first.follow_ups.get()
    assert second.mode == "debate"
    client.post(url("delete", second.pk), {"post": "yes"})
    assert Discussion.objects.get() == first


def test_a_refused_form_keeps_its_councilors(client, staff):
    page = client.post(url("add"), {"councilors": ["critic"]}).text
    assert '<option value="critic" selected>' in page
    assert '<option value="creative">' in page


def test_retry_on_another_model(client, superuser, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test")
    discussion = samples.troubled(superuser)
    assert "Retry: The Critic in round 1" in client.get(url("change", discussion.pk)).text
    turn = discussion.turns.get(kind="speech", status="failed")
    sent = {"act": "retry", "turn": turn.pk, "model": "claude-sonnet-4-5"}
    client.post(url("act", discussion.pk), sent)
    assert Discussion.objects.get().status == "queued"
    assert discussion.seats.get(number=2).model == "claude-sonnet-4-5"


@pytest.mark.parametrize(("cap", "resumed"), [(0.01, False), (5, True)])
def test_resumed_is_said_only_if_the_cap_allows_a_call(
    client, superuser, monkeypatch, cap, resumed
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-test")
    discussion = samples.stored(superuser, status="stopped", topic="Why? " * 20_000)
    sent = {"act": "resume", "cost_cap": cap}
    text = client.post(url("act", discussion.pk), sent, follow=True).text
    assert ("Resumed" in text) == resumed
    assert ("higher cap" in text) != resumed
    assert Discussion.objects.get().options.cost_cap == cap


def test_going_on_without_a_seat(client, superuser):
    discussion = samples.stored(superuser, status="running", on_server=True)
    turn = samples.say(discussion, 2, "", status="running")
    assert 'value="skip"' in client.get(url("change", discussion.pk)).text
    client.post(url("act", discussion.pk), {"act": "skip", "turn": turn.pk})
    assert Discussion.objects.get().skipped_seats == [2]


def test_a_finished_discussion_is_not_said_to_be_stopping(client, superuser):
    chosen = {"action": "stop", "_selected_action": samples.review(superuser).pk}
    text = client.post(url("changelist"), chosen, follow=True).text
    assert "already ended" in text
    assert "Asked" not in text


def test_a_superusers_readings_are_recorded_with_what_the_page_follows(client, superuser, stranger):
    first = samples.review(stranger)
    second = samples.following(first)
    client.get(url("change", second.pk))
    client.get(url("export", first.pk, "md"))
    assert sorted(first.admin_readings.values_list("what", flat=True)) == ["export", "transcript"]
    assert second.admin_readings.get().reader == superuser


def test_a_superuser_follows_up_only_what_is_shared(client, superuser, stranger):
    assert client.get(url("follow_up", samples.review(stranger).pk)).status_code == 403


@pytest.mark.parametrize("selected", [False, True])
def test_deleting_says_what_follow_ups_keep_and_logs_no_words(client, superuser, selected):
    first = samples.stored(superuser, title="The secret merger")
    samples.following(first)
    chosen = {"action": "delete_selected", "_selected_action": first.pk}
    address = url("changelist") if selected else url("delete", first.pk)
    asked = client.post(address, chosen) if selected else client.get(address)
    assert "may quote this one" in asked.text
    assert "merger" not in client.post(address, chosen | {"post": "yes"}, follow=True).text
    assert LogEntry.objects.get().object_repr == f"Discussion {first.pk}"


def test_staff_import_uploads_but_not_the_homes_files(client, staff, home):
    save(home / "history" / "a.json", old_file(topic="The operator's own"))
    files = [
        SimpleUploadedFile("good.json", json.dumps(old_file()).encode()),
        SimpleUploadedFile("bad.json", b"{"),
    ]
    text = client.post(url("import"), {"uploads": files, "from_home": "on"}, follow=True).text
    assert "1 imported, 0 already there, 1 failed." in text
    assert "bad.json is not valid JSON" in text
    assert Discussion.objects.get().owner == staff


def test_there_is_one_allowance_for_everyone(client, superuser):
    for budget in (30, 40):
        sent = {"monthly_budget": budget, "unknown_price": 10}
        client.post(reverse("admin:billing_allowance_add"), sent)
    assert Allowance.objects.get().monthly_budget == 30


def test_staff_set_the_limits_of_members_and_never_of_staff(client, staff, owner, stranger):
    rows, lifted = "/admin/billing/allowance/", {"monthly_budget": 999, "unknown_price": 0}
    own = Allowance.objects.create(user=staff, monthly_budget=1)
    assert client.post(f"{rows}{own.pk}/change/", lifted | {"user": staff.pk}).status_code == 403
    assert client.post(f"{rows}{own.pk}/delete/", {"post": "yes"}).status_code == 403
    chosen = {"action": "delete_selected", "_selected_action": own.pk, "post": "yes"}
    assert client.post(rows, chosen).status_code == 403
    for user in (owner, stranger):
        client.post(f"{rows}add/", lifted | {"user": user.pk})
    budgets = dict(Allowance.objects.values_list("user", "monthly_budget"))
    assert budgets == {staff.pk: 1, stranger.pk: 999}


def test_a_dry_run_shows_the_plan_and_starts_nothing(client, superuser, loopback):
    loopback.use("anthropic")
    form = {"topic": "Go?", "dry_run": "1", "attachments": SimpleUploadedFile("<b>.txt", b"Plan")}
    page = client.post(url("add"), form).text
    assert "Estimate: up to" in page
    assert "&lt;b&gt;.txt" in page
    assert not Discussion.objects.exists()
    assert loopback.calls == []


def test_a_dry_run_says_what_a_start_would_refuse(client, superuser):
    form = {"topic": "Go?", "dry_run": "1", "models": "nowhere:model"}
    assert "nowhere" in client.post(url("add"), form).context["problem"]
