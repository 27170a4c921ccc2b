import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from councilors import services
from councilors.models import Councilor
from councilors.storage import about, agents
from tests.councilors.helpers import replace_in, run, seated

AGENT = """\
---
name: code-reviewer
description: Reviews code. Examples: <example>Context: a change\\nuser: "Look"</example>
tools: Read, Grep
model: {model}
---
You review code.

Be brief.
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "agents"
    folder.mkdir()
    (folder / "code-reviewer.md").write_text(AGENT.format(model="inherit"))
    (folder / "plan.agent.md").write_text("---\ndescription: >\n  Plans\n  work\n---\nYou plan.")
    (folder / "README.md").write_text("# Our agents")
    return folder


@pytest.mark.parametrize(
    ("model", "voice"),
    [
        ("inherit", ("default", "")),
        ("", ("default", "")),
        ("Sonnet", ("anthropic", "claude-sonnet-5-6")),
        ("claude-opus-4-5", ("anthropic", "claude-opus-4-5")),
        ("fast", ("default", "")),
    ],
)
def test_a_definition_becomes_a_councilor(model, voice):
    agent = agents.convert("x.md", AGENT.format(model=model))
    made = about.parse(agent.about_text)
    assert (agent.slug, made.name) == ("code-reviewer", "Code Reviewer")
    assert made.description == "Reviews code."
    assert (made.backend, made.model) == voice
    assert bool(agent.notice) == (model == "fast")


def test_a_folder_is_added_and_left_as_it_was(folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    said = run("councilor", "add", folder)
    assert said == "Added code-reviewer (Code Reviewer).\nAdded plan (Plan).\n"
    assert seated("plan").description == "Plans work"
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_adding_again_updates_and_keeps_edits_made_here(folder):
    file = folder / "code-reviewer.md"
    run("councilor", "add", file)
    assert "has not changed" in run("councilor", "add", file)
    services.update_fields(services.find("code-reviewer", None), None, {"name": "R"}, version=None)
    replace_in(file, "Be brief", "Be kind")
    assert run("councilor", "add", file) == "Updated code-reviewer (R).\n"
    assert seated("code-reviewer").prompt.endswith("Be kind.")


def test_a_clash_overwrites_nothing(folder):
    run("councilor", "add", folder)
    replace_in(services.find("plan", None).path / "ABOUT.md", "You plan.", "Mine.")
    replace_in(folder / "plan.agent.md", "You plan.", "Theirs.")
    with pytest.raises(CommandError, match="councilor resolve plan"):
        run("councilor", "add", folder)
    assert seated("plan").prompt == "Mine."


def test_a_councilor_that_has_the_id_is_left_alone(folder):
    replace_in(folder / "code-reviewer.md", "code-reviewer", "critic")
    assert "Added critic-2" in run("councilor", "add", folder)
    assert "critic-2 is already" in run("councilor", "add", folder)


def test_a_file_that_is_no_definition_is_refused(folder):
    with pytest.raises(CommandError, match=r"README\.md is not an agent's definition"):
        run("councilor", "add", folder / "README.md")


def test_a_member_uploads_files_and_cannot_name_a_folder(client, member, folder):
    client.force_login(member)
    upload = SimpleUploadedFile("a.md", AGENT.format(model="sonnet").encode())
    client.post(reverse("councilors:agents"), {"uploads": upload, "location": str(folder)})
    made = Councilor.objects.get(collection__kind="home")
    assert (made.handle, made.owner, made.shared) == ("code-reviewer", member, False)


def test_the_admin_adds_a_folder(client, owner, folder):
    client.force_login(owner)
    page = reverse("admin:councilors_councilor_agents")
    assert page in client.get(reverse("admin:councilors_councilor_changelist")).text
    assert "no agent file" in client.post(page, {"location": str(folder / "none")}).text
    client.post(page, {"location": str(folder), "shared": "on"})
    assert Councilor.objects.filter(collection__kind="home", shared=True).count() == 2
