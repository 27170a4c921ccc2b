"""A discussion's page says what is so, and offers what can be done."""

import re
from decimal import Decimal

import pytest
from django.urls import reverse

from billing.models import Allowance
from discussions import services
from discussions.actions import Action, Actions
from discussions.errors import WrongStateError
from discussions.models import Access, Discussion, Status
from tests.discussions.driving import asked, conclusion, discuss, propose, run
from tests.loopback import Answer

HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def signed_in(client, member, loopback):
    loopback.use("anthropic")
    client.force_login(member)


@pytest.fixture
def page(client):
    return lambda discussion: client.get(discussion.get_absolute_url()).text


def route(name, discussion, *more):
    return reverse(f"discussions:{name}", args=[discussion.pk, *more])


def with_one_speech(user, status, **options):
    discussion = propose(user, from_command=False, **options)
    seat = discussion.seats.first()
    discussion.turns.create(
        key="a", kind="speech", round=1, position=0, status="complete", seat=seat, name=seat.name
    )
    Discussion.objects.filter(pk=discussion.pk).update(status=status)
    discussion.refresh_from_db()
    return discussion


@pytest.mark.parametrize("imported", [{}, {"from": "a file"}], ids=["own", "imported"])
@pytest.mark.parametrize("status", Status)
def test_a_control_is_offered_exactly_when_its_service_acts(page, member, status, imported):
    if imported and status in (Status.QUEUED, Status.RUNNING):
        return
    discussion = with_one_speech(member, status)
    rows = Discussion.objects.filter(pk=discussion.pk)
    for name in ("stop", "resume", "wrap_up"):
        rows.update(status=status, imported=imported, stop_requested=False)
        offered = route(name, discussion) in page(discussion)
        try:
            acted = getattr(services, name)(rows.get()) is not False
        except WrongStateError:
            acted = False
        assert offered == acted, name


def test_a_stopped_discussion_keeps_an_interjection_for_its_resume(client, member, loopback):
    discussion = propose(member, rounds=1, from_command=False)
    services.stop(discussion)
    client.post(route("interject", discussion), {"text": "We are four."})
    assert Discussion.objects.get().status == Status.STOPPED
    services.resume(discussion, on_server=False)
    run(discussion)
    assert "We are four." in asked(loopback, "Strategist")[0].prompt


def test_an_interjection_is_shown_as_typed(page, member):
    discussion = propose(member, from_command=False)
    services.interject(discussion, member, "# 2 * 3 * 4\n<b>")
    assert "# 2 * 3 * 4\n&lt;b&gt;" in page(discussion)


def test_only_the_owner_is_told_of_their_budget(client, page, member, stranger):
    Allowance.objects.create(user=member, monthly_budget=Decimal("0.0001"))
    discussion = discuss(member, councilors=["creative"])
    discussion.infographics.create(status="failed", error=discussion.stop_reason)
    discussion.turns.create(key="c", kind="conclusion", round=9, position=1, status="stopped")
    services.share(discussion, stranger, Access.TAKE_PART)
    assert "monthly budget" in page(discussion).partition('class="dock"')[2]
    client.force_login(stranger)
    for shown in (page(discussion), client.get(reverse("discussions:history")).text):
        assert "monthly budget" not in shown
        assert "Its owner can see why." in shown


@pytest.mark.parametrize(
    ("limits", "own", "offered"),
    [
        ({"discussion_cap": 5}, 0.01, True),
        ({"discussion_cap": Decimal("0.01")}, 0.01, False),
        ({"discussion_cap": Decimal("0.01")}, 5, False),
        ({"monthly_budget": Decimal("0.01")}, 1, False),
    ],
)
def test_a_new_cap_is_offered_only_where_it_can_work(page, member, limits, own, offered):
    Allowance.objects.create(user=member, **limits)
    discussion = discuss(member, "Why? " * 9000, councilors=["creative"], cost_cap=own)
    assert discussion.status == Status.STOPPED
    assert ("Resume with this cap" in page(discussion)) == offered


def test_a_retried_councilor_is_not_said_to_be_the_conclusion(page, member):
    discussion = with_one_speech(member, Status.RUNNING)
    discussion.turns.create(key="c", kind="conclusion", round=9, position=1, status="complete")
    discussion.turns.filter(key="a").update(status="running", retried=True)
    assert "The Strategist is speaking again" in page(discussion)


def test_a_debate_that_ended_early_says_how_many_rounds_it_had(page, member):
    discussion = with_one_speech(member, Status.COMPLETE, mode="debate", rounds=5)
    assert re.search(r"1 of 5 rounds · <time [^>]*data-local", page(discussion))


def test_a_failed_turn_can_be_retried_on_another_model(client, member, loopback):
    loopback.queue(Answer(refuse="unknown_model"))
    discussion = discuss(member, rounds=1, backend="anthropic")
    turn = discussion.turns.get(status="failed")
    loopback.use("anthropic", "openai")
    form = client.get(route("retry_form", discussion, turn.pk)).text
    assert re.findall(r'<option value="(\w+)"', form) == ["anthropic"]
    client.post(route("retry", discussion, turn.pk), {"backend": "anthropic", "model": "another"})
    assert discussion.seats.get(pk=turn.seat_id).model == "another"


def test_the_retry_dialog_keeps_no_thread_on_a_backend_that_is_ruled_out(client, member, loopback):
    loopback.queue(Answer(refuse="unknown_model"))
    discussion = discuss(member, rounds=1, backend="anthropic")
    address = route("retry_form", discussion, discussion.turns.get(status="failed").pk)
    assert "kept on anthropic" in client.get(address).text
    discussion.stored_options["local_only"] = True
    discussion.save()
    assert "the backend that you choose" in client.get(address).text


@pytest.mark.parametrize("how", ["retry", "resume"])
def test_a_conclusion_that_could_not_be_rewritten_says_so(client, page, member, loopback, how):
    loopback.queue(Answer(refuse="no_credit"))
    discussion = discuss(member, rounds=1)
    old = conclusion(discussion)
    words = old.text.splitlines()[-1]
    loopback.script = lambda c: Answer(refuse="no_credit") if "final summary" in c.prompt else None
    services.resume(discussion, on_server=False)
    run(discussion)
    assert "Out of date." in page(discussion)
    assert words in page(discussion)
    assert Actions.of(discussion).allows(Action.RETRY, old)

    loopback.script = lambda call: None
    client.post(route(how, discussion, *[old.pk] * (how == "retry")))
    assert words in page(discussion)
    run(discussion)
    assert "Out of date." not in page(discussion)
    assert conclusion(discussion).text != old.text


def test_queries_are_shown_to_all_and_suggestions_to_the_asker(client, page, member, stranger):
    discussion = with_one_speech(member, Status.COMPLETE)
    links = [{"text": "rents", "url": "https://search.example/q"}, {"text": "x", "url": "data:,x"}]
    discussion.turns.update(
        tool_calls=[{"summary": "Queried", "query": "SELECT 1 < 2", "result": "<true>"}],
        data={"search_suggestions": links},
    )
    services.share(discussion, stranger, Access.TAKE_PART)
    assert re.findall(r'class="chip" href="(.*?)"', page(discussion)) == [links[0]["url"]]
    client.force_login(stranger)
    assert "search.example" not in page(discussion)
    assert re.findall(r"<pre.*?>(.*?)</pre>", page(discussion)) == [
        "SELECT 1 &lt; 2",
        "&lt;true&gt;",
    ]


def test_a_thread_tells_ancestors_from_other_branches(client, member):
    first = discuss(member, rounds=1, councilors=["creative"], uploads=[("plan.txt", b"A plan.")])
    sibling, this = discuss(member, parent=first), discuss(member, parent=first)
    nephew, child = (propose(member, parent=each) for each in (sibling, this))
    response = client.get(this.get_absolute_url())
    assert response.context["earlier"] == [first]
    assert response.context["later"] == [child]
    assert response.context["beside"] == [sibling, nephew]
    assert "plan.txt" in response.text


def test_inherited_sources_are_named_only_to_those_who_may_see_them(client, page, member, stranger):
    first = discuss(member, rounds=1, councilors=["creative"], uploads=[("plan.txt", b"A plan.")])
    follow_up = propose(member, parent=first)
    services.share(follow_up, stranger, Access.READ)
    client.force_login(stranger)
    assert "plan.txt" not in page(follow_up)


def test_both_delete_confirmations_say_what_a_follow_up_keeps(client, page, member):
    shown = (page(propose(member)), client.get(reverse("discussions:history")).text)
    assert all(re.search(r'data-confirm="[^"]*keeps its own turns', each) for each in shown)


def test_sharing_says_when_everyone_overrides_a_removal(client, member, stranger, settings):
    settings.COUNCIL_URL = "https://council.example"
    discussion = propose(member)
    services.share(discussion, None, Access.READ)
    dialog = client.post(route("share", discussion), {"username": "stranger", "access": 0}).text
    assert "still has access, because everyone on this site can read" in dialog
    assert f'value="https://council.example/d/{discussion.pk}/"' in dialog
