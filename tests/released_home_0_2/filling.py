"""Importing this, in `council shell`, puts one of everything into the home."""

import io
import os
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from unittest.mock import patch

from django.contrib.auth.models import Group, User
from django.core.management import call_command

from billing.models import Allowance
from councilors import services as library
from councilors.storage import avatars
from councilsite.accounts.models import SignOn
from councilsite.accounts.sso import identities
from councilsite.accounts.sso.claims import Claims
from councilsite.accounts.tokens import create_token
from decisions import background, comments, polls, records, retention
from decisions.notifications import webhooks
from discussions import saved_panels, services
from discussions.models import Access
from settings_app import privacy
from settings_app.keys.keyring import save_key
from tests.councilors.helpers import FIELDS, SVG
from tests.decisions.briefs import samples as briefs
from tests.discussions.changes.repository import LINES, SETTINGS, Repository, reviewers
from tests.discussions.changes.test_review import CHAIR, OPENINGS
from tests.discussions.deciding import PANEL, TOPIC, council
from tests.discussions.driving import discuss, propose
from tests.discussions.evaluation.conftest import answering, questions
from tests.loopback import Loopback
from tests.released_home_0_2 import BRIEF_LINK, PEOPLE, token_of
from tests.tool_servers.conftest import connect
from tests.tool_servers.server import Web
from tests.tool_servers.test_discussions import WITH_WIKI, looks_up

ISSUER = "https://id.example.com"


def made_up(secret):
    return patch("secrets.token_urlsafe", return_value=secret)


def add_people():
    User.objects.create_superuser("owner", password="owner-password")
    User.objects.create_user("member", password="member-password")
    User.objects.create_user("stranger")
    sign_on = SignOn(issuer=ISSUER, client_id="council", join_groups="Legal", kept_groups="Legal")
    sign_on.set_secret("made-up-client-secret")
    sign_on.save()
    said = {"sub": "7", "preferred_username": "counsel", "groups": ["Legal"]}
    identities.admit(sign_on, Claims(ISSUER, said, {}))
    people = [User.objects.get(username=name) for name in PEOPLE]
    for person in people:
        with made_up(token_of(person.username).removeprefix("council_")):
            create_token(person, "laptop")
    return people


def add_settings():
    save_key(None, "anthropic", "made-up-key-for-the-released-home")
    Allowance.objects.create(group=legal, monthly_budget=7)
    privacy.mark(owner, "https://llm.example.com/v1")
    privacy.set_rule(owner, legal, local_only=True, backends=[])
    retention.set_days(3650)
    background.save(None, "We run ferries.")
    coach = library.create(owner, FIELDS)
    library.update_fields(coach, owner, {}, version=None, upload=avatars.store(SVG))
    saved_panels.save(owner, "contracts", ["critic", "strategist"], groups=[legal])


def add_decision():
    loopback.script = council(seats={"Critic": ["Do nothing", "Raise"]})
    sheet = [("preise.csv", "Fähre,Preis\nNord,12\nSüd,9\n".encode())]
    made = discuss(owner, TOPIC, mode="decide", councilors=PANEL, uploads=sheet, **hosted)
    discuss(owner, "And in winter?", parent=made, ask="chair")
    polls.invite(made, [member, legal])
    polls.give_view(made, member, "Do nothing", 60, "Two clients are wavering.")
    polls.give_view(made, member, "Raise", 55, "They have signed.")
    comments.post(made, member, "@owner, 价格 is the question.")
    records.record(made, owner, option="Raise", reason="It pays.", likelihood=70)
    briefs.write(made, title="Fares for next year")
    with made_up(BRIEF_LINK):
        briefs.link(made, "Board")
    past = discuss(owner, "Should we paint the ferry?", mode="decide", councilors=PANEL, **hosted)
    records.record(past, owner, option="Raise")
    records.record_outcome(past, owner, outcome="It held.", right_option="Raise")
    services.share(past, None, Access.READ)


def add_the_rest(folder):
    loopback.script = lambda call: None
    secret = discuss(counsel, "Should we settle?", mode="debate", rounds=1)
    services.share(secret, member, Access.COMMENT)
    services.stop(propose(owner, "Which tunnel?", rounds=1, **hosted))

    with closing(Web(folder)) as web:
        connect(url=web.url, secrets={"X-Key": "made-up-tool-secret"})
        loopback.script = looks_up
        discuss(owner, "When is the launch?", **WITH_WIKI)

    repository = Repository(folder / "repository")
    repository.commit({"src/pay.py": LINES})
    repository.write({"src/pay.py": LINES.replace("line 20\n", "charge()\n")})
    loopback.script = reviewers(OPENINGS, CHAIR)
    discuss(owner, "Is it safe?", uploads=repository.uploads(), **hosted)

    loopback.script = answering()
    (folder / "sums.jsonl").write_text(questions(2))
    with chdir(folder):
        call_command("eval", "sums.jsonl", "--yes", "--backend", "anthropic", stdout=io.StringIO())


hosted = {"backend": "anthropic"}
with closing(Loopback()) as loopback, tempfile.TemporaryDirectory() as scratch:
    os.environ |= loopback.environment("anthropic", "ollama") | SETTINGS
    owner, member, counsel, _ = add_people()
    legal = Group.objects.get(name="Legal")
    add_settings()
    add_decision()
    add_the_rest(Path(scratch))
    # Last, so that nothing waits to be delivered.
    webhooks.add(owner, "https://hooks.example.com/made-up", "https://council.example.com")
