"""Reading, editing and exporting a brief."""

import json

import pytest
from django.test import Client

from councilsite.accounts.tokens import create_token
from decisions import polls
from decisions.briefs import editing
from discussions import services
from discussions.models import Access
from discussions.transcript.document import document
from tests.decisions.briefs.samples import advised, decide, link, texts, write


@pytest.fixture
def discussion(owner, client):
    client.force_login(owner)
    return advised(owner)


def opened(client, discussion):
    """Returns what the form would send untouched, and a function that sends it with changes."""
    address = f"/d/{discussion.pk}/brief/edit/"

    def sender(response):
        fields = {
            field.html_name: (field.value() or "").replace("\n", "\r\n")
            for form in response.context["forms"]
            for field in form
        }

        def send(**changes):
            changed = {name.replace("_", "-"): value for name, value in changes.items()}
            answer = client.post(address, fields | changed)
            answer.again = answer.status_code == 409 and sender(answer)
            return answer

        return send

    return sender(client.get(address))


def behind(discussion):
    discussion.refresh_from_db()
    return editing.standing(discussion).export()["behind"]


def test_an_edit_stays_while_the_other_parts_follow_a_later_decision(client, discussion):
    opened(client, discussion)(reasons_text="Mine.\r\n\r\n- And this.")
    decide(discussion, "Keep the queue")
    assert texts(discussion)["reasons"] == "Mine.\n- And this."
    assert texts(discussion)["decision"].startswith("Keep the queue")
    assert behind(discussion) == ["reasons"]
    assert "behind the record" in client.get(f"/d/{discussion.pk}/brief/").text


def test_an_edited_recommendation_is_never_relabelled_as_the_decision(client, discussion):
    opened(client, discussion)(decision_text="Write first, we think.")
    decide(discussion, "Keep the queue")
    assert "recommendation" in editing.standing(discussion).states["decision"].shown["heading"]


def test_a_form_opened_before_the_decision_does_not_bring_back_the_old_draft(client, discussion):
    send = opened(client, discussion)
    decide(discussion, "Keep the queue")
    send(steps_text="Hire.")
    assert texts(discussion)["decision"].startswith("Keep the queue")
    assert behind(discussion) == ["steps"]


@pytest.mark.parametrize(("choice", "reasons"), [("keep", "Mine."), ("draft", "The board's.")])
def test_the_owner_settles_a_part_that_is_behind(client, discussion, choice, reasons):
    write(discussion, reasons="Mine.")
    decide(discussion, "Keep the queue", reason="The board's.")
    opened(client, discussion)()
    assert behind(discussion) == ["reasons"]
    opened(client, discussion)(reasons_then=choice)
    assert behind(discussion) == []
    assert texts(discussion)["reasons"] == reasons


def test_two_tabs_that_edit_different_parts_both_save(client, discussion):
    first, second = opened(client, discussion), opened(client, discussion)
    first(risks_text="First.")
    second(steps_text="Second.")
    assert (texts(discussion)["risks"], texts(discussion)["steps"]) == ("First.", "Second.")


@pytest.mark.parametrize("change", [{"risks_text": "Second."}, {"risks_then": "draft"}])
def test_a_stale_form_overwrites_an_edit_only_after_showing_it(client, discussion, change):
    first, second = opened(client, discussion), opened(client, discussion)
    first(risks_text="First.")
    refused = second(steps_text="Typed too.", **change)
    assert "to “Risks: First.”" in refused.text
    assert "Typed too." in refused.text
    assert texts(discussion)["risks"] == "First."
    refused.again()
    assert texts(discussion)["risks"] != "First."
    assert texts(discussion)["steps"] == "Typed too."


def test_too_much_text_is_refused_and_kept_in_the_form(client, discussion):
    refused = opened(client, discussion)(risks_text="x" * 4001)
    assert "Shorten it to 4,000 characters" in refused.text
    assert "x" * 4001 in refused.text


def test_an_emptied_part_is_left_out_and_markup_stays_text(client, discussion):
    opened(client, discussion)(risks_text="", steps_text="<b>x</b>", steps_heading="<i>Plan")
    page = client.get(f"/d/{discussion.pk}/brief/").text
    assert "part-risks" not in page
    assert "&lt;b&gt;x" in page
    assert "&lt;i&gt;Plan" in page


def test_a_reader_sees_the_brief_but_cannot_edit_it_or_touch_its_links(discussion, member):
    link(discussion, note="The bank")
    services.share(discussion, member, Access.TAKE_PART)
    (reader := Client()).force_login(member)
    base = f"/d/{discussion.pk}/brief/"
    assert "Write first" in reader.get(base).text
    assert "The bank" not in reader.get(base).text
    own = f"links/{discussion.owner.brief_links.get().pk}/"
    assert reader.get(base + own).status_code == 404
    assert {reader.post(base + p).status_code for p in ("edit/", "links/", f"{own}revoke/")} == {
        404
    }


def test_someone_who_has_yet_to_answer_gets_no_form_of_it(discussion, member):
    polls.invite(discussion, [member])
    (reader := Client()).force_login(member)
    paths = ("brief/", "brief/fit/", "brief.pdf", "brief.docx")
    assert {reader.get(f"/d/{discussion.pk}/{path}").status_code for path in paths} == {404}
    assert document(discussion, member)["brief"] is None
    assert api(member, discussion, "?format=pdf").json()["code"] == "blind"


def api(user, discussion, query=""):
    headers = {"Authorization": f"Bearer {create_token(user, 'test')}"}
    return Client().get(f"/api/v1/discussions/{discussion.pk}/brief{query}", headers=headers)


def test_the_api_and_the_export_hold_the_edited_brief(discussion, owner):
    write(discussion, risks="Mine.")
    brief = api(owner, discussion).json()
    assert {"key": "risks", "heading": "Risks", "text": "Mine."} in brief["parts"]
    assert brief == json.loads(json.dumps(document(discussion, owner)["brief"]))


@pytest.mark.parametrize(("format", "start"), [("pdf", b"%PDF"), ("docx", b"PK")])
def test_the_api_gives_each_file(discussion, owner, format, start):
    assert api(owner, discussion, f"?format={format}").content.startswith(start)


def test_an_imported_brief_keeps_its_words_until_the_owner_takes_the_draft(client, discussion):
    kept = [{"key": "risks", "heading": "Gefahren", "text": "Mine."}, {"key": "steps"}, 7]
    discussion.imported = {"keys": {"brief": {"parts": kept}}}
    discussion.save()
    assert texts(discussion)["risks"] == "Mine."
    opened(client, discussion)(risks_then="draft")
    assert texts(discussion)["risks"].endswith("Friday peak.")


def test_the_page_says_when_the_pdf_runs_past_one_page(client, discussion):
    assert not client.get(f"/d/{discussion.pk}/brief/fit/").text.strip()
    write(discussion, risks="A line.\n" * 60)
    assert "the PDF has 2" in client.get(f"/d/{discussion.pk}/brief/fit/").text
