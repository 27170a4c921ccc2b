from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from councilors import services as library
from councilors.models import Collection, Councilor
from discussions import services
from discussions.formats.registry import FORMATS
from discussions.models import Access, Discussion, Panel
from discussions.start.estimate import estimate
from discussions.start.options import Options
from discussions.views.picker import OFFERED
from settings_app.backends.catalog import Backends
from settings_app.models import SiteSettings
from tests.discussions.driving import discuss

FORM = {
    "topic": "Should we move?",
    "mode": "debate",
    "rounds": "3",
    "councilors": ["critic", "strategist"],
}
HTMX = {"HX-Request": "true"}


@pytest.fixture(autouse=True)
def signed_in(client, member, loopback):
    loopback.use("anthropic")
    client.force_login(member)


def chips(response):
    return {chip.handle: chip for chip in response.context["chips"]}


def badges(client, *handles):
    asked = {"councilors": handles or list(chips(client.get("/")))}
    return client.get(reverse("discussions:readiness"), asked).text


def seated(response):
    return [name for name in chips(response) if name in response.context["chosen"]]


def test_the_default_panel_is_seated_and_a_stand_in_is_marked(client):
    SiteSettings(default_mode="freeform").save()
    page = client.get("/")
    assert seated(page) == ["strategist", "creative", "critic"]
    assert page.text.count(" checked>") == 3 + 1
    assert badges(client).count("Stand-in") == 1
    assert "Stand-in" in badges(client, "critic")


def test_with_no_model_at_all_the_chips_say_so(client, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setattr("councilors.readiness.is_downloaded", lambda model: False)
    client.get("/")
    assert badges(client, "critic", "advisers/law").count(">Cannot run<") == 2
    assert "The Critic cannot run" in client.post(reverse("discussions:estimate"), FORM).text


def shared_councilor(maker, backend):
    about = f"---\nname: Guest\ndescription: Visits\nbackend: {backend}\n---\nYou visit."
    return library.create(maker, about, shared=True)


def test_an_ollama_that_is_down_is_said_on_the_chip_and_in_the_estimate(client, owner):
    form = {**FORM, "councilors": [shared_councilor(owner, "ollama").handle]}
    assert "Cannot reach ollama" in badges(client)
    assert "Cannot reach ollama" in client.post(reverse("discussions:estimate"), form).text


def test_a_chip_does_not_say_what_is_wrong_with_anothers_councilor(client, owner):
    councilor = shared_councilor(owner, "anthropic")
    (councilor.path / "ABOUT.md").write_text("---\nname: [secret\n---\nText")
    page = client.get("/").text + badges(client)
    assert "Its maker or staff can" in page
    assert "YAML" not in page


def test_too_many_files_are_refused_with_the_limit(client):
    files = [SimpleUploadedFile(f"{number}.txt", b"x") for number in range(101)]
    response = client.post("/", {**FORM, "files": files})
    assert (response.status_code, "at most 100" in response.text) == (400, True)


def test_a_broken_configuration_is_explained(client, home):
    (home / "config.json").write_text("{")
    assert "config.json" in client.get("/").text


def test_starting_stores_what_was_asked(client, member):
    notes = SimpleUploadedFile("notes.txt", b"Rent is due.")
    response = client.post("/", {**FORM, "files": notes, "cost_cap": "1.50"})
    discussion = Discussion.objects.get()
    assert response.url == discussion.get_absolute_url()
    assert (discussion.owner, discussion.mode, discussion.rounds) == (member, "debate", 3)
    assert (discussion.options.cap, discussion.on_server) == (Decimal("1.50"), True)
    assert [seat.councilor_id for seat in discussion.seats.all()][:2] == FORM["councilors"]
    assert discussion.attachments.get().content.text == "Rent is due."


def test_the_hidden_fields_of_other_modes_are_ignored(client):
    client.post("/", {**FORM, "mode": "verdict", "scholar": "critic"})
    assert Discussion.objects.get().seats.get(role="scholar").councilor_id == "critic"
    assert client.post("/", {**FORM, "scholar": "critic", "web_search": "on"}).status_code == 302


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"councilors": []}, "Nobody is seated"),
        ({"councilors": ["/etc"]}, "no councilor called"),
        ({"councilors": ["a\0b"]}, "no councilor called"),
        ({"rounds": "21"}, "Rounds"),
        ({"mode": "brawl"}, "Mode"),
        ({"cost_cap": "-1"}, "cap must be"),
        ({"infographic": "on"}, "needs a key"),
    ],
)
def test_a_refusal_keeps_what_was_typed(client, change, message):
    page = client.post("/", {**FORM, **change}).text
    assert message in page
    assert FORM["topic"] in page
    assert not Discussion.objects.exists()


def test_an_unread_link_is_confirmed_before_anything_starts(client, dead_url):
    form = {**FORM, "topic": f"What does {dead_url}/plan say?"}
    assert "Start without them" in client.post("/", form, headers=HTMX).text
    assert not Discussion.objects.exists()
    response = client.post("/", {**form, "allow_unread_links": "yes"}, headers=HTMX)
    assert response["HX-Redirect"] == Discussion.objects.get().get_absolute_url()


def test_a_participants_follow_up_is_their_own(client, owner, member):
    first = discuss(owner, rounds=1)
    services.share(first, member, Access.TAKE_PART)
    address = client.post(reverse("discussions:follow_up", args=[first.pk]), FORM).url
    assert first.follow_ups.get().owner == member
    assert client.get(address).context["earlier"] == [first]
    services.share(first, member, Access.NONE)
    assert client.get(address).context["earlier"] == []
    client.force_login(owner)
    assert client.get(first.get_absolute_url()).context["later"] == []


def test_search_shows_a_handful_and_keeps_the_chosen(client, stranger, tmp_path):
    client.get("/")
    many = Collection.objects.create(name="many", kind="folder", location=str(tmp_path))
    Councilor.objects.bulk_create(
        Councilor(collection=many, slug=f"extra-{n}", handle=f"extra-{n}", name="Extra")
        for n in range(60)
    )
    Councilor.objects.filter(handle="extra-0").update(owner=stranger, shared=False)
    asked = {"q": "extra", "councilors": ["critic", "extra-0"]}
    response = client.get(reverse("discussions:choices"), asked)
    assert len(chips(response)) == 1 + OFFERED
    assert seated(response) == ["critic"]
    assert response.context["unshown"] == 59 - OFFERED
    assert "critic" in client.get(reverse("discussions:suggestions"), {"scholar": "crit"}).text


def test_a_panel_is_saved_seated_and_forgotten(client, stranger):
    client.get("/")
    Panel.objects.create(owner=stranger, name="Pair", councilor_ids=["creative"])
    client.post(reverse("discussions:panels"), {**FORM, "panel_name": "Pair"})
    assert (
        seated(client.get(reverse("discussions:choices"), {"panel": "Pair"})) == FORM["councilors"]
    )
    client.post(reverse("discussions:panels"), {"forget": "Pair"})
    assert Panel.objects.get().owner == stranger


def test_the_estimate_grows_with_sources_and_shows_the_budget(client):
    plain = client.post(reverse("discussions:estimate"), FORM)
    laden = client.post(reverse("discussions:estimate"), {**FORM, "source_bytes": 200_000})
    low, high = plain.context["estimate"].low, plain.context["estimate"].high
    assert 0 < low < high < laden.context["estimate"].high
    assert "$20.00 of your $20.00" in plain.text


def test_a_follow_ups_estimate_counts_its_sources_by_bytes_in_any_script(client, member):
    def high(text):
        first = discuss(member, councilors=["critic"], rounds=1, uploads=[("a.txt", text.encode())])
        sent = {**FORM, "follows": first.pk}
        return client.post(reverse("discussions:estimate"), sent).context["estimate"].high

    assert high("租金\n" * 9_000) == pytest.approx(high("a rent\n" * 9_000), rel=Decimal("0.02"))


def test_the_estimate_holds_for_sources_that_fill_a_large_context(owner):
    text = b"".join(b"Line %d: " % n + b"the rent is due on the first. " * 9 for n in range(9000))
    text = text.replace(b"Line", b"\nLine")
    discussion = discuss(owner, councilors=["creative"], rounds=1, uploads=[("big.txt", text)])
    seats, backends = list(discussion.seats.all()), Backends(owner)
    expected = estimate(seats, Options("freeform", 1), backends, source_bytes=len(text))
    spent = sum(turn.cost for turn in discussion.turns.all())
    assert discussion.status == "complete"
    assert expected.high / 2 < spent < expected.high * Decimal("1.1")


def test_an_unknown_price_is_said_to_be_unknown(client, loopback, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    loopback.use("openai")
    assert "Cost unknown" in client.post(reverse("discussions:estimate"), FORM).text


@pytest.mark.parametrize("mode", FORMATS)
def test_the_estimate_counts_the_turns_that_a_run_takes(member, loopback, mode):
    def disagreeing(call):
        if call.schema:
            return {"debate": True} if "deserves" in call.prompt else None
        return f"Words.\nAnswer: {call.number} (50%)"

    loopback.script = disagreeing
    discussion = discuss(member, mode=mode)
    expected = estimate(list(discussion.seats.all()), discussion.options, Backends(member))
    assert expected.calls == discussion.turns.count()


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"cost_cap": "0.01", "source_bytes": 200_000}, "more than the cap"),
        ({"mode": "review"}, "no ranking"),
    ],
)
def test_the_estimate_warns_of_what_will_not_work(client, change, warning):
    assert warning in client.post(reverse("discussions:estimate"), {**FORM, **change}).text


def test_the_front_page_asks_no_model_server(client, owner, monkeypatch):
    asked = []
    monkeypatch.setattr("settings_app.backends.catalog.chat_models", asked.append)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    shared_councilor(owner, "ollama")
    assert "Guest" in client.get("/").text
    assert "Guest" in client.get(reverse("discussions:choices"), {"q": "guest"}).text
    assert not asked


def test_a_default_panel_that_lost_a_member_seats_the_rest_and_says_why(client, owner):
    guest = shared_councilor(owner, "anthropic")
    site = SiteSettings.load()
    site.default_councilor_ids = [guest.handle, "critic"]
    site.save()
    (guest.path / "ABOUT.md").write_text("---\nname: [\n---\nText")
    page = client.get("/")
    assert seated(page) == ["critic"]
    assert "is not seated" in page.text


def test_the_page_opens_on_a_decision_whose_chair_picks_and_may_ask(client):
    page = client.get("/")
    assert (page.context["form"]["mode"].value(), seated(page)) == ("decide", [])
    assert 'name="ask_first"' not in page.text
    client.post("/", {"topic": "Move?", "mode": "decide", "options": "Go, Stay"})
    discussion = Discussion.objects.get()
    assert discussion.casting
    assert (discussion.options.ask_first, discussion.options.options) == (True, ("Go", "Stay"))


def test_saving_other_settings_saves_no_mode(client, owner):
    client.force_login(owner)
    client.post(reverse("settings_app:site"), {"default_backend": "anthropic"})
    assert SiteSettings.load().default_backend == "anthropic"
    assert client.get("/").context["form"]["mode"].value() == "decide"


def test_the_estimate_says_who_will_see_the_text(client, loopback):
    loopback.use("google")
    SiteSettings(secretary_backend="google").save()
    form = {**FORM, "councilors": ["strategist"]}
    said = client.post(reverse("discussions:estimate"), form).text
    assert "The text goes to Anthropic and Google.<" in said


def test_the_estimate_says_where_else_suggest_would_send_the_question(client):
    said = client.post(reverse("discussions:estimate"), {**FORM, "councilors": ["ollama:q"]}).text
    assert "The text goes to Ollama. Suggest would send the question to Anthropic." in said


def test_the_estimate_says_that_the_built_in_model_picks_nobody(client, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setattr("settings_app.backends.catalog.find_spec", lambda name: True)
    said = client.post(reverse("discussions:estimate"), {"mode": "decide"}).text
    assert "default panel sits" in said


def test_one_click_seats_a_model_of_each_vendor(client, loopback):
    loopback.use("google")
    page = client.get(reverse("discussions:choices"), {"vendors": "all"})
    assert seated(page) == ["anthropic:claude-sonnet-5-6", "google:gemini-4-hydrogen"]


def test_a_model_that_is_typed_is_offered(client):
    assert "ollama:q:3b" in chips(client.get(reverse("discussions:choices"), {"q": "ollama:q:3b"}))


def test_suggest_ticks_the_picks_and_says_why(client, loopback):
    loopback.queue({"panel": [{"id": "law", "why": "<b>Leases</b>"}, {"id": "critic", "why": "."}]})
    page = client.post(reverse("discussions:suggest"), FORM)
    assert seated(page) == ["advisers/law", "critic"]
    assert "&lt;b&gt;Leases" in page.text


@pytest.mark.parametrize(
    ("change", "message"), [({"topic": ""}, "topic is empty"), ({}, "picked no panel")]
)
def test_a_suggestion_that_fails_leaves_the_choice_as_it_was(client, change, message):
    client.get("/")
    page = client.post(reverse("discussions:suggest"), FORM | change)
    assert seated(page) == FORM["councilors"]
    assert message in page.text
