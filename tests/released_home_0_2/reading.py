"""Importing this, in `council shell`, prints as JSON what today's code finds in the home."""

import json

from django.contrib.auth.models import User
from django.test import Client

from audit.models import Entry
from billing import allowances
from billing.boundary import boundary_of, marks
from councilsite.accounts.models import Identity, SignOn
from decisions import background, retention
from decisions.models import BriefLink, Webhook
from decisions.notifications import webhooks
from discussions.models import ArmAnswer
from settings_app.keys.encryption import decrypt
from settings_app.models import ApiKey
from tests.released_home_0_2 import PEOPLE, token_of
from tool_servers.models import Server

counsel = User.objects.get(username="counsel")
found = {
    "audit": list(Entry.objects.order_by("pk").values_list("action", "subject")),
    "password": User.objects.get(username="member").check_password("member-password"),
    "secrets": [
        decrypt(ApiKey.objects.get().encrypted),
        SignOn.current().secret(),
        Server.objects.get().address().secrets,
        webhooks.url_of(Webhook.objects.get()),
    ],
    "identities": list(Identity.objects.values_list("user__username", "issuer", "subject")),
    "budget": int(allowances.allowance(counsel).monthly_budget),
    "privacy": [boundary_of(counsel).local_only, *marks()],
    "retention": retention.days_kept(),
    "background": background.text_of(None),
    "brief links": list(BriefLink.objects.values_list("note", "digest")),
    "tools": sorted(Server.objects.get().tools.filter(enabled=True).values_list("name", flat=True)),
    "evaluation": ArmAnswer.objects.count(),
}


def ask(name, path):
    headers = {"Authorization": f"Bearer {token_of(name)}", "Host": "localhost"}
    response = Client().get(f"/api/v1{path}", headers=headers)
    answer = found[f"{name} {path}"] = response.json() if response.status_code == 200 else None
    return answer


for name in PEOPLE:
    for path in ("/decisions", "/notifications", "/discussions?q=ferry"):
        ask(name, path)
    for entry in ask(name, "/discussions")["items"]:
        for part in ("", "/recipients") if name != "member" else ():
            ask(name, f"/discussions/{entry['id']}{part}")
ask("counsel", "/panels")
ask("owner", "/councilors/coach")
print(json.dumps(found))
