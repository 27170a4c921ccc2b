"""Importing this, in `council shell`, prints as JSON what today's code finds in the home."""

import json

from django.contrib.auth.models import User

from billing import allowances
from billing.models import Charge
from councilors import services
from councilors.storage import avatars
from councilsite.accounts.tokens import user_for_token
from discussions import access, threads
from discussions import services as discussions
from discussions.exports.files import render
from discussions.models import Discussion
from discussions.search import fulltext
from settings_app.backends.catalog import Backends
from tests.councilors.helpers import seated
from tests.discussions.driving import run
from tests.released_home import TOKEN

owner, member, stranger = User.objects.order_by("pk")
everything = Discussion.objects.all()


def label(discussion):
    return discussion.topic.partition(":")[0]


def labels(rows):
    return sorted(map(label, rows))


def described(discussion):
    return {
        "mode": discussion.mode,
        "status": discussion.status,
        "parent": discussion.parent and label(discussion.parent),
        "sources": [row.content.text for row in threads.attachments(discussion, discussion.owner)],
        "turns": [turn.text for turn in discussion.turns.filter(kind="speech")],
        "exports": [render(discussion, None, format) for format in ("md", "html", "json")],
    }


found = {
    "users": [[user.username, user.is_superuser] for user in (owner, member, stranger)],
    "password": member.check_password("member-password"),
    "token": user_for_token(TOKEN).username,
    "key": Backends(member).endpoint("anthropic").api_key,
    "prompts": [seated(name, owner).prompt for name in ("critic", "coach")],
    "avatar": avatars.path_of(services.find("coach", owner).avatar).read_text(),
    "discussions": {label(each): described(each) for each in everything},
    "visible": [labels(access.visible(user)) for user in (member, stranger)],
    "taking_part": labels(
        access.visible(member, access.Permission.INTERJECT).exclude(owner=member)
    ),
    "charged": labels(everything.filter(pk__in=Charge.objects.values("discussion_id"))),
    "budget": int(allowances.allowance(member).monthly_budget),
    "search": [labels(fulltext.matching(everything, q)) for q in ("lighthouse", "微服务", "ferry")],
}
stopped = everything.get(status="stopped")
discussions.resume(stopped, on_server=False)
run(stopped)
print(json.dumps(found | {"resumed": stopped.status}))
