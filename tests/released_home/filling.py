"""Importing this, in `council shell`, puts one of everything into the home."""

from unittest.mock import patch

from django.contrib.auth.models import User

from councilors import services as library
from councilsite.accounts.tokens import create_token
from discussions import search, services
from discussions.models import Access, Allowance
from settings_app.keys import save_key
from tests.councilors.helpers import FIELDS, SVG
from tests.discussions.driving import discuss, propose
from tests.released_home import API_KEY, TOKEN

owner = User.objects.create_superuser("owner", password="owner-password")
member = User.objects.create_user("member", password="member-password")
User.objects.create_user("stranger")
Allowance.objects.create(user=member, monthly_budget=7)
with patch("secrets.token_urlsafe", return_value=TOKEN.removeprefix("council_")):
    create_token(member, "laptop")
save_key(None, "anthropic", API_KEY)

library.set_avatar(library.create(owner, FIELDS), owner, SVG)
critic = library.find("critic", owner)
library.update_fields(critic, owner, {"prompt": "Doubt everything."}, version=None)

NOTES = [("notes.md", "Die Brücke wird im Mai eröffnet.\n".encode())]
first = discuss(owner, "Freeform: which harbour?", mode="freeform", rounds=1, uploads=NOTES)
debate = discuss(owner, "Debate: 我们应该用微服务吗？", mode="debate", uploads=NOTES)
discuss(owner, "Verdict: is the bridge safe?", mode="verdict", uploads=NOTES)
services.share(debate, member, Access.TAKE_PART)
# Some discussions are in the search index, and the later ones still wait for it.
search.catch_up()
discuss(member, "Review: which ferry?", mode="review", uploads=NOTES)
discuss(owner, "Follow-up: and in winter?", rounds=1, parent=first)
services.stop(propose(owner, "Stopped: which tunnel?", rounds=1))
