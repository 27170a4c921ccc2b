import pytest

from decisions import comments, export, polls
from decisions.models import Comment
from discussions import services
from discussions.errors import ForbiddenError
from discussions.models import Access
from tests.decisions.conftest import SECRET
from tests.discussions.driving import conclusion, discuss, propose


def test_a_comment_reaches_no_model_and_costs_nothing(decided, owner, loopback):
    calls = len(loopback.calls)
    comments.post(decided, owner, "Marmalade.")
    assert len(loopback.calls) == calls
    discuss(owner, "And in May?", parent=decided)
    assert not [call for call in loopback.calls if "Marmalade" in str(call.body)]


@pytest.mark.parametrize(
    ("level", "may_comment", "may_spend"),
    [(Access.READ, False, False), (Access.COMMENT, True, False)],
)
def test_commenting_and_spending_are_separate(
    client, decided, member, level, may_comment, may_spend
):
    services.share(decided, member, level)
    client.force_login(member)
    client.post(f"/d/{decided.pk}/comments/", {"text": "No."})
    assert Comment.objects.exists() is may_comment
    assert (
        client.post(f"/d/{decided.pk}/follow-up/", {"text": "?"}).status_code != 404
    ) is may_spend


def test_a_quotation_is_credited_only_where_it_is_found(decided, owner):
    turn = conclusion(decided)
    true, false = (
        comments.post(decided, owner, "Why?", quote=quote, turn=turn.pk).comment
        for quote in (f"{SECRET} says so", "Fire everyone at once")
    )
    assert true.turn == turn
    assert false.turn is None


def test_a_mention_reaches_only_those_who_can_open_it(decided, owner, people):
    services.share(decided, people[0], Access.READ)
    posted = comments.post(decided, owner, "@Ada, @bo and @nobody: mail cy@di or @owner.")
    assert posted.mentioned == [people[0]]
    assert posted.unreached == [people[1]]


def test_deleting_erases_the_words_and_keeps_the_replies(decided, owner, member):
    first = comments.post(decided, owner, "One.").comment
    reply = comments.post(decided, member, "Two.", reply_to=first.pk).comment
    with pytest.raises(ForbiddenError):
        comments.delete(decided, member, first.pk)
    comments.delete(decided, owner, first.pk)
    assert [each["text"] for each in export.comments_of(decided)] == ["", "Two."]
    comments.delete(decided, member, reply.pk)
    assert not Comment.objects.exists()


def test_markup_in_a_comment_stays_text(client, decided, owner):
    comments.post(decided, owner, "<img src=x> @<b>owner *a*", quote="<i>")
    client.force_login(owner)
    page = client.get(decided.get_absolute_url()).text
    assert "&lt;img src=x&gt; @&lt;b&gt;owner *a*" in page
    assert "<i>" not in page


def test_a_mention_does_not_tell_who_has_yet_to_answer_an_earlier_poll(decided, owner, people):
    polls.invite(decided, people, anonymous=True)
    polls.give_view(decided, people[0], "Raise", 70)
    later = propose(owner, parent=decided)
    assert comments.post(later, owner, "@ada @bo").unreached == []
