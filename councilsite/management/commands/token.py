from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option
from councillib.errors import CouncilError
from councillib.owner import acting_user, site_owner
from councillib.text import printable
from councilsite.accounts.forms import TokenForm
from councilsite.accounts.models import ApiToken
from councilsite.accounts.tokens import create_token


class Command(CouncilCommand):
    help = "Create, list and revoke API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token as the last line")
        create.add_argument("username", nargs="?", help="whose token (default: the owner's)")
        create.add_argument("--name", default="Command line", help="what will use it")
        listing = actions.add_parser("list", help="list tokens, without their secrets")
        listing.add_argument("username", nargs="?", help="whose tokens (default: everyone's)")
        add_json_option(listing)
        revoke = actions.add_parser("revoke", help="stop a token from working")
        revoke.add_argument("id", type=int, help="as shown by `token list`")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "create":
            self.create(_user(options["username"]), options["name"])
        elif action == "list":
            self.show(options["username"], as_json=options["json"])
        else:
            self.revoke(options["id"])

    def create(self, user: User, name: str) -> None:
        form = TokenForm({"name": printable(name)})
        if not form.is_valid():
            raise CouncilError("--name must be from 1 to 100 characters long.")
        token = create_token(user, form.cleaned_data["name"])
        self.warn(f"This token acts as {user}. Copy it now: it cannot be shown again.")
        self.say(token)

    def show(self, username: str | None, *, as_json: bool) -> None:
        tokens = _user(username).api_tokens.all() if username else ApiToken.objects.all()
        rows = [_describe(token) for token in tokens.select_related("user")]
        if as_json:
            self.print_json(rows)
        elif rows:
            header = ["ID", "USER", "NAME", "ENDS IN", "CREATED", "LAST USED"]
            self.print_table(header, ([_cell(value) for value in row.values()] for row in rows))
        else:
            self.say("There are no tokens. Make one with `council token create USERNAME`.")

    def revoke(self, pk: int) -> None:
        deleted, _ = ApiToken.objects.filter(pk=pk).delete()
        if not deleted:
            raise CouncilError(f"There is no token {pk}. `council token list` shows their ids.")
        self.say(f"Token {pk} is revoked.")


def _user(username: str | None) -> User:
    user = acting_user(username) if site_owner() else None
    if user is None:
        raise CouncilError(
            "There is no account yet. Open the link that `council serve` prints, "
            "or run `council createsuperuser`."
        )
    return user


def _describe(token: ApiToken) -> dict[str, object]:
    return {
        "id": token.pk,
        "user": token.user.username,
        "name": token.name,
        "endsIn": token.last_characters,
        "createdAt": token.created_at,
        "lastUsedAt": token.last_used_at,
    }


def _cell(value: object) -> object:
    return value.date() if isinstance(value, datetime) else value or "never"
