"""Every form of the library, in the portal and the admin."""

import json
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.forms import FormCase, FormChecks, action, confirmed, go_back, new_word
from tests.browser.shell import site_with_shell
from tests.browser.steps import assert_accessible, press
from tests.councilors.helpers import git, png, publish, replace_in, write_councilor

COUNCILORS, COLLECTIONS = "/admin/councilors/councilor/", "/admin/councilors/collection/"
PERSONA = {"description": "Measures", "interests": [], "prompt": "You are the Surveyor. " * 3}
PREPARE = """
import json
from councillib.owner import site_owner
from councilors import services
from discussions.models import Panel
owner = site_owner()
def edit(row, version=None, **fields):
    try:
        services.update_fields(row, owner, fields, version=version)
    except services.EditConflictError:
        pass
"""
KEYS = 'print(json.dumps({"pk": row.pk, "collection": row.collection_id}))'


@pytest.fixture(scope="module")
def library_site(tmp_path_factory, loopback_server):
    """A site apart, because what staff add here joins the default panel."""
    home, variables = tmp_path_factory.mktemp("library"), loopback_server.environment("openai")
    with site_with_shell(home, variables, "owner", "member") as site:
        yield site


@pytest.fixture
def site(browser, library_site, loopback):
    loopback.script = lambda call: PERSONA
    return library_site


def prepared(site, *lines):
    """Runs the lines, which leave a councilor in `row`, and gives its keys."""
    return json.loads(site.shell("\n".join([PREPARE, *lines, KEYS])))


def councilor(*then):
    def prepare(site, n):
        fields = {"name": n, "description": "Asks", "backend": "default", "prompt": "One.\nTwo."}
        return prepared(site, f"row = services.create(owner, {fields!r})", *then)

    return prepare


def edited_starter(site, n):
    return prepared(site, "row = services.find('critic', owner)", f"edit(row, description={n!r})")


def repository(site, n):
    work = Path(tempfile.mkdtemp(dir=site.home.parent))
    bare = work / f"{n}.git"
    git(work, "init", "--bare", "--initial-branch=main", bare)
    git(work, "clone", bare, "clone")
    git(work / "clone", "config", "push.default", "current")
    git(work / "clone", "checkout", "-B", "main")
    write_councilor(work / "clone" / n)
    publish(work / "clone")
    return {"url": str(bare), "about": work / "clone" / n / "ABOUT.md"}


def collection(*then, upstream=None, synced=False):
    def prepare(site, n):
        made = repository(site, n)
        added = f"[row] = services.add_collection({made['url']!r}, owner).added"
        keys = prepared(site, added, *then)
        if upstream:
            replace_in(made["about"], "Reads the small print", upstream)
            publish(made["about"].parents[1])
        if synced:
            prepared(
                site, f"row = services.find({n!r}, owner)", "services.sync(row.collection, owner)"
            )
        return keys | made

    return prepare


def more(page, values):
    page.locator("details.menu:has([formaction])").evaluate("menu => menu.open = true")


def notes(page, values):
    file = {"name": "notes.md", "mimeType": "text/plain", "buffer": b"Measure twice."}
    page.get_by_label("Files").set_input_files(file)


def councilors(where):
    return f"SELECT count(*) FROM councilors_councilor WHERE {where}"


def collections(where):
    return f"SELECT count(*) FROM councilors_source WHERE {where}"


IN_A_PANEL = "Panel.objects.create(owner=owner, name=str(row), councilor_ids=[str(row)])"
CLASH = (
    "old = services.read(row, owner).version",
    "edit(row, description='Theirs')",
    "edit(row, old, description='Mine')",
)
EDITED = "edit(row, description='Mine')"
NAMED, DESCRIBED = councilors("name = '{n}'"), councilors("description = '{n}'")
THIS, PRIVATE = councilors("id = {pk}"), councilors("id = {pk} AND NOT shared")
COPIES = councilors("name LIKE '% (copy)'")
MINE = councilors("id = {pk} AND description = 'Mine'")
THEIRS = councilors("id = {pk} AND description = 'Theirs'")
ADDED = collections("name = '{n}'")
SETTLED = collections("id = {collection} AND conflict = ''")
NEW = {"Name": "{n}", "Description": "Asks"}
AS_TEXT = {"ABOUT.md": "---\nname: A\ndescription: {n}\nbackend: default\n---\nAsk."}
PAGE, SOURCE = "/councilors/{pk}/", "/councilors/sources/{collection}/"
ROW, FOUND = COUNCILORS + "{pk}/", COUNCILORS + "?q={n}"
SET = COLLECTIONS + "{collection}/"


A_GROUP = "from django.contrib.auth.models import Group; Group.objects.create(name=row.slug)"
FOR_A_GROUP = "SELECT count(*) FROM councilors_councilor_groups WHERE councilor_id = {pk}"


def tick_group(page, values):
    confirmed(action("share_with_groups"))(page, values)
    page.get_by_role("checkbox", name=values["n"], exact=True).check()


def for_a_group(name, path, prepare):
    return case(name, path, "Save", "shared with {n}", FOR_A_GROUP, prepare, reveal=tick_group)


def case(name, path, button, shows, count, prepare=None, **options):
    options |= {"prepare": prepare} if prepare else {}
    return FormCase(name, path, button, shows, count, **options)


class TestPortalForms(FormChecks):
    cases = (
        case(
            "new",
            "/councilors/new/",
            "Create councilor",
            "Saved {n}",
            NAMED,
            fields=NEW,
            repeatable=True,
        ),
        case(
            "new as text",
            "/councilors/new/?text",
            "Create councilor",
            "Saved A",
            DESCRIBED,
            fields=AS_TEXT,
            repeatable=True,
        ),
        case(
            "draft",
            "/councilors/draft/",
            "Draft the councilor",
            "Here is the draft",
            NAMED,
            fields={"Name": "{n}"},
            reveal=notes,
            repeatable=True,
        ),
        case(
            "edit",
            PAGE + "edit/",
            "Save",
            "Saved",
            DESCRIBED,
            councilor(),
            fields={"Description": "{n}"},
            edits=True,
        ),
        case(
            "edit as text",
            PAGE + "edit/?text",
            "Save",
            "Saved A",
            DESCRIBED,
            councilor(),
            fields=AS_TEXT,
            edits=True,
        ),
        case(
            "conflict",
            PAGE + "conflict/",
            "Use the edit",
            "Merged the two",
            MINE,
            councilor(*CLASH),
        ),
        case(
            "duplicate",
            PAGE,
            "Duplicate",
            "your own copy",
            COPIES,
            councilor(),
            user="member",
            posts_to="councilors:duplicate",
            repeatable=True,
        ),
        case(
            "hide",
            PAGE,
            "Make private",
            "private to its maker",
            PRIVATE,
            councilor(),
            reveal=more,
            posts_to="councilors:share",
        ),
        case(
            "hide from a panel",
            PAGE + "share/",
            "Make private",
            "private to its maker",
            PRIVATE,
            councilor(IN_A_PANEL),
        ),
        case(
            "reset",
            PAGE,
            "Undo all edits",
            "as it was installed",
            DESCRIBED,
            edited_starter,
            reveal=more,
            posts_to="councilors:reset",
        ),
        case("delete", PAGE + "delete/", "Delete", "Deleted {n}", THIS, councilor(IN_A_PANEL)),
        case(
            "add",
            "/councilors/sources/",
            "Add the councilors",
            "1 added",
            ADDED,
            repository,
            fields={"Git URL or folder": "{url}"},
        ),
        case("pull", SOURCE, "Pull", "1 changed", THEIRS, collection(upstream="Theirs")),
        case(
            "prefer",
            SOURCE,
            "Prefer the edits here",
            "merged",
            SETTLED,
            collection(EDITED, upstream="Theirs", synced=True),
        ),
        for_a_group("to a group", PAGE + "groups/", councilor(A_GROUP)),
        for_a_group("all to a group", SOURCE + "groups/", collection(A_GROUP)),
        case("hide all", SOURCE + "share/", "Make private", "are private", PRIVATE, collection()),
        case("remove", SOURCE + "remove/", "Remove", "Removed {n}", ADDED, collection(EDITED)),
    )


class TestAdminForms(FormChecks):
    cases = (
        case(
            "draft",
            COUNCILORS + "draft/",
            "Add",
            "Here is the draft",
            NAMED,
            fields={"Name": "{n}"},
            reveal=notes,
            repeatable=True,
        ),
        case("new", COUNCILORS + "add/", "Save", "is saved", NAMED, fields=NEW, repeatable=True),
        case(
            "edit",
            ROW + "change/",
            "Save",
            "is saved",
            DESCRIBED,
            councilor(),
            fields={"Description": "{n}"},
            edits=True,
        ),
        case(
            "conflict", ROW + "conflict/", "Use the edit", "Merged the two", MINE, councilor(*CLASH)
        ),
        case(
            "action",
            FOUND,
            "Go",
            "private to its maker",
            PRIVATE,
            councilor(),
            reveal=action("unshare"),
        ),
        case(
            "hide from a panel",
            FOUND,
            "Make private",
            "private to its maker",
            PRIVATE,
            councilor(IN_A_PANEL),
            reveal=confirmed(action("unshare")),
        ),
        for_a_group("to a group", FOUND, councilor(A_GROUP)),
        case("delete", ROW + "delete/", "Yes, I’m sure", "deleted successfully", THIS, councilor()),
        case(
            "add",
            COLLECTIONS + "add/",
            "Add",
            "1 added",
            ADDED,
            repository,
            fields={"Git URL or folder": "{url}"},
        ),
        case(
            "sync selected",
            COLLECTIONS + "?id={collection}",
            "Go",
            "1 changed",
            THEIRS,
            collection(upstream="Theirs"),
            reveal=action("sync", "collection"),
        ),
        case("sync", SET + "change/", "Sync", "1 changed", THEIRS, collection(upstream="Theirs")),
        case(
            "prefer",
            SET + "change/",
            "Merge, preferring the edits here",
            "merged",
            SETTLED,
            collection(EDITED, upstream="Theirs", synced=True),
        ),
        case(
            "remove",
            SET + "delete/",
            "Yes, I’m sure",
            "deleted successfully",
            ADDED,
            collection(EDITED),
        ),
    )


@pytest.mark.parametrize("cached", [False, True], ids=["fetched", "cached"])
@pytest.mark.parametrize(
    "path",
    [PAGE + "edit/", ROW + "change/"],
    ids=["portal", "admin"],
)
def test_back_then_save_erases_no_other_edit(visit, site, path, cached):
    n = new_word()
    page = visit("owner", path.format(**councilor()(site, n)), back_forward_cache=cached)
    about = site.home / "library/home" / n / "ABOUT.md"
    page.get_by_label("Prompt").fill("First.\nTwo.")
    press(page, "Save")
    expect(page.get_by_label("Prompt")).to_have_count(0)
    replace_in(about, "Two.", "Second.")
    go_back(page)
    page.get_by_label("Temperature").fill("0.3")
    press(page, "Save")
    expect(page.get_by_label("Prompt")).to_have_count(0)
    assert about.read_text().endswith("temperature: 0.3\n---\n\nFirst.\nSecond.\n")


def test_a_second_tab_is_merged_and_an_old_choice_is_refused(visit, site):
    n = new_word()
    path = f"{PAGE}edit/".format(**councilor()(site, n))
    first, second = visit("owner", path), visit("owner", path)
    first.get_by_label("Prompt").fill("First.\nSecond.")
    press(first, "Save")
    expect(first.locator(".prompt")).to_have_text("First.\nSecond.")
    second.get_by_label("Prompt").fill("One.\n2.")
    second.get_by_label("Upload an avatar").set_input_files(
        {"name": "face.png", "mimeType": "image/png", "buffer": png()}
    )
    press(second, "Save")
    expect(second.locator(".diff .removed").last).to_have_text("-Second.")
    replace_in(site.home / "library/home" / n / "ABOUT.md", "Second.", "II.")
    press(second, "Use the edit")
    expect(second.get_by_text("changed again after you saw")).to_be_visible()
    expect(second.locator(".diff .removed").last).to_have_text("-II.")
    press(second, "Use the edit")
    expect(second.locator(".prompt")).to_have_text("First.\n2.")
    expect(second.locator(".identity img")).to_have_js_property("naturalWidth", 2)
    second.goto(path.replace("edit", "delete"))
    assert_accessible(second)


@pytest.mark.parametrize("path", [SOURCE, SET + "change/"], ids=["portal", "admin"])
def test_a_push_is_made_once_and_keeps_its_message_through_trouble(
    visit, site, path, console_errors
):
    made = collection(EDITED)(site, new_word())
    page, other = visit("owner", path.format(**made)), visit("owner", path.format(**made))
    page.get_by_label("Commit message").fill("Because")
    page.context.set_offline(True)
    press(page, "Commit and push")
    expect(page.locator("#trouble")).to_contain_text("did not answer")
    page.context.set_offline(False)
    cookies = page.context.cookies()
    page.context.clear_cookies()
    press(page, "Commit and push")
    expect(page.locator("#trouble")).to_contain_text("sign-in has ended")
    page.context.add_cookies(cookies)
    console_errors.clear()
    page.get_by_role("button", name="Commit and push").dblclick()
    expect(page.get_by_text("committed, pushed")).to_be_visible()
    page.reload()
    press(other, "Commit and push")
    expect(other.get_by_text("up to date")).to_be_visible()
    assert git(made["url"], "log", "--format=%s").splitlines() == ["Because", "Change"]
