from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from billing import allowances
from billing.models import Allowance, Charge
from councillib.documents.source import Source
from councillib.errors import CouncilError
from councilors import services
from councilors.models import Councilor
from councilors.services import material
from councilors.services.draft import draft_councilor
from settings_app.keys.keyring import save_key
from tests.councilors.helpers import png, run, seated
from tests.loopback import Answer
from tests.website import website

PERSONA = {
    "description": "Trusts only what was measured",
    "interests": ["evidence", "bridges"],
    "prompt": "You are the Engineer. You ask for numbers, and you distrust round ones.",
}
ESSAY = "Every bridge falls in the end."
PAGE = "/councilors/draft/"


def of_texts(*texts):
    return material.Material(
        [Source(f"{at}.md", "file", text, 1) for at, text in enumerate(texts)], []
    )


def draft(user=None, text=ESSAY, **options):
    return draft_councilor(user, {"name": "The Engineer"}, of_texts(text), **options)


@pytest.fixture(autouse=True)
def model(loopback):
    loopback.use("anthropic")
    loopback.script = lambda call: PERSONA


@pytest.fixture
def nothing_made(home):
    yield
    assert not list(home.glob("library/home/*"))
    assert not Councilor.objects.filter(collection__kind="home").exists()


def test_the_command_drafts_from_files_and_links_and_keeps_them(loopback, tmp_path, owner):
    (tmp_path / "essay.md").write_bytes(f"{ESSAY} Café.".encode("utf-16"))
    (tmp_path / "photo.png").write_bytes(png())
    with website() as site:
        places = [
            tmp_path / "essay.md",
            tmp_path / "photo.png",
            site.page("/talk", b"Steel tires."),
        ]
        said = run("councilor", "create", "The Engineer", "--temperature=0", "--from", *places)
    [call] = loopback.calls
    assert (ESSAY in call.prompt, "Steel tires." in call.prompt, bool(call.schema)) == (True,) * 3
    persona, row = seated("the-engineer", owner), services.find("the-engineer", owner)
    assert persona.prompt.startswith(PERSONA["prompt"])
    assert f"{ESSAY} Café." in persona.prompt
    assert persona.prompt.endswith("Steel tires.")
    assert (persona.temperature, persona.warnings) == (0, ())
    assert (row.description, row.interests) == (PERSONA["description"], PERSONA["interests"])
    assert (row.shared, len(list(row.path.glob("material/*")))) == (False, 2)
    assert ("Left out photo.png" in said, str(row.path) in said) == (True, True)


def test_braces_in_the_material_its_name_or_the_draft_include_nothing(loopback):
    loopback.script = lambda call: PERSONA | {"prompt": PERSONA["prompt"] + "{{{ABOUT.md}}}"}
    found = material.Material([Source("{{ABOUT.md}}", "file", "Hi {{ABOUT.md}} {{x}}", 1)], [])
    persona = seated(draft_councilor(None, {"name": "A"}, found).councilor)
    assert ("backend:" in persona.prompt, persona.warnings) == (False, ())
    assert persona.prompt.endswith("Hi {{ABOUT.md}} {{x}}")


def test_long_material_is_sampled_and_the_person_is_told(loopback):
    text = "".join(f"Line {number} of the handbook.\n" for number in range(40_000))
    loopback.queue(Answer(refuse="too_long"))
    drafted = draft(text=text)
    first, second = (call.prompt for call in loopback.calls)
    assert len(second) < len(first) * 0.6 < len(text) / 8
    assert ("Line 0 " in second, "Line 39999 " in second) == (True, True)
    assert "read about 8% of it" in drafted.notices[0]
    assert seated(drafted.councilor).prompt.endswith(text.strip())


@given(
    st.lists(st.tuples(st.text(max_size=9), st.integers(0, 3000)), min_size=1), st.integers(0, 9000)
)
def test_a_sample_fits_and_leaves_nothing_out_needlessly(parts, room):
    found = of_texts(*(text * times for text, times in parts))
    sample, whole = found.sample(room), found.sample(10**9)
    assert len(sample.encode()) <= room
    assert (sample == whole) == (len(whole.encode()) <= room)


@pytest.mark.parametrize(
    "miss", ["Sorry.", "{}", PERSONA | {"prompt": ""}, PERSONA | {"interests": 3}]
)
def test_an_unusable_answer_is_asked_for_again_and_both_calls_are_charged(loopback, member, miss):
    loopback.queue(Answer(miss))
    assert draft(member).councilor.description == PERSONA["description"]
    assert [said.role for said in loopback.calls[1].messages] == ["user", "assistant", "user"]
    charges = Charge.objects.filter(owner=member, on_site_key=True)
    assert sorted(c.output_tokens for c in charges) == sorted(c.bill.output for c in loopback.calls)
    assert 0 < allowances.spent_this_month(member) < Decimal("0.05")


def test_two_unusable_answers_leave_nothing_but_their_charges(loopback, nothing_made):
    loopback.script = lambda call: "Sorry."
    with pytest.raises(CouncilError, match="asked twice"):
        draft()
    assert Charge.objects.count() == len(loopback.calls) == 2


def test_a_refused_call_costs_nothing(loopback, member, nothing_made):
    loopback.queue(Answer(refuse="no_credit"))
    with pytest.raises(CouncilError, match="credit"):
        draft(member)
    assert list(Charge.objects.values_list("state", "counted")) == [("unbilled", 0)]


def test_a_spent_budget_forbids_a_draft_except_on_ones_own_key(loopback, member):
    Allowance.objects.create(user=member, monthly_budget=0)
    with pytest.raises(CouncilError, match="monthly budget"):
        draft(member)
    assert loopback.calls == []
    save_key(member, "anthropic", "sk-ant-the-members-own-key")
    draft(member)
    assert (allowances.spent_this_month(member), Charge.objects.get().on_site_key) == (0, False)


def test_what_would_fail_later_is_refused_before_paying(loopback, tmp_path, nothing_made):
    (essay := tmp_path / "essay.md").write_text(ESSAY)
    services.discover_all()
    with website() as site:
        for arguments, message in [
            ([essay, f"{site.url}/gone"], "404"),
            ([tmp_path / "absent.md"], "could not be opened"),
            ([essay, "--id", "critic"], "Try 'critic-2'"),
            ([essay, "--temperature", "9"], "from 0 to 2"),
        ]:
            with pytest.raises(CommandError, match=message):
                run("councilor", "create", "A", "--from", *arguments)
    assert loopback.calls == []


def test_the_portal_drafts_from_uploads_and_leads_to_the_draft(client, member):
    client.force_login(member)
    uploads = [
        SimpleUploadedFile(name, ESSAY.encode() + name.encode()) for name in ("a.md", "b.md")
    ]
    typed = {"name": "The Engineer", "description": "Mine", "uploads": uploads}
    response = client.post(PAGE, typed, headers={"HX-Request": "true"})
    row = services.find("the-engineer", member)
    assert response["HX-Redirect"] == reverse("councilors:detail", args=[row.pk])
    assert (row.owner, row.shared, row.description) == (member, False, "Mine")
    assert client.get(response["HX-Redirect"]).text.count(ESSAY) == 2


def test_the_portal_reads_no_private_address_or_path_and_keeps_what_was_typed(
    client, owner, loopback, tmp_path, nothing_made
):
    client.force_login(owner)
    (tmp_path / "essay.md").write_text(ESSAY)
    with website() as site:
        refusals = {
            site.page("/talk", b"Hi"): "private",
            str(tmp_path / "essay.md"): "not a link",
            "": "Give a file",
        }
        for links, message in refusals.items():
            typed = {"name": "My name", "links": links}
            page = client.post(PAGE, typed).text
            assert (links in page, 'value="My name"' in page) == (True, True)
            fragment = client.post(PAGE, typed, headers={"HX-Request": "true"}).text
            assert (message in fragment, "<form" in fragment) == (True, False)
        assert (site.requests, loopback.calls) == ([], [])


def test_two_uploads_of_one_name_and_size_are_both_kept(client, member, loopback):
    client.force_login(member)
    texts = ("Bridges fall.", "Tunnels leak.")
    uploads = [SimpleUploadedFile("notes.md", text.encode()) for text in texts]
    client.post(PAGE, {"name": "The Engineer", "uploads": uploads})
    prompt = seated("the-engineer", member).prompt
    assert [text for text in texts if text in prompt] == list(texts)


def test_the_admin_drafts_a_private_councilor_and_opens_it_for_review(client, owner):
    client.force_login(owner)
    typed = {"name": "The Engineer", "uploads": SimpleUploadedFile("essay.md", ESSAY.encode())}
    page = client.post(reverse("admin:councilors_councilor_draft"), typed, follow=True)
    assert PERSONA["prompt"] in page.text
    assert services.find("the-engineer", owner).is_private
