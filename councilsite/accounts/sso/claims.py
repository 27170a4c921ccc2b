"""What a provider says about a person. Any claim may be absent, or of another type than usual."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from councillib.text import printable

GOOGLE = "https://accounts.google.com"


@dataclass(frozen=True)
class Claims:
    issuer: str
    id_token: dict[str, Any]
    userinfo: dict[str, Any]

    @property
    def subject(self) -> str:
        return str(self.id_token["sub"])

    @property
    def known_as(self) -> str:
        return (self.text("email") or self.text("preferred_username") or self.subject)[:255]

    def text(self, name: str) -> str:
        value = self.id_token.get(name) or self.userinfo.get(name)
        return " ".join(printable(value).split()) if isinstance(value, str) else ""

    @property
    def verified_address(self) -> str:
        # Both from one document, so that the word on one address never vouches for another.
        for source in (self.id_token, self.userinfo):
            address, verified = source.get("email"), source.get("email_verified")
            if isinstance(address, str) and (verified is True or verified == "true"):
                is_whole = re.fullmatch(r"[^@\s]+@[A-Za-z0-9.-]+", address) and len(address) < 255
                return address if is_whole and address.isprintable() else ""
        return ""

    @property
    def verified_domain(self) -> str:
        # Anyone who once had a company's address can keep a private Google account under it.
        if self.issuer == GOOGLE and not self.text("hd"):
            return ""
        return self.verified_address.partition("@")[2].lower()

    def groups(self, claim: str) -> set[str] | None:
        """Return the person's groups, or None if the provider says that it has left them out."""
        found = [_at(source, claim) for source in (self.id_token, self.userinfo)]
        if found == [None, None] and self._is_left_out(claim):
            return None
        # A string is one group, whatever it holds. Some providers make the names an object's keys.
        items = (each if isinstance(each, list | dict) else [each] for each in found)
        return {str(name) for each in items for name in each if type(name) in (str, int)}

    def _is_left_out(self, claim: str) -> bool:
        """Entra does this for someone who is in too many groups."""
        elsewhere = self.id_token.get("_claim_names")
        is_pointed_to = isinstance(elsewhere, dict) and claim in elsewhere
        return is_pointed_to or (claim == "groups" and bool(self.id_token.get("hasgroups")))

    @property
    def username(self) -> str:
        """Return a name to suggest. It is ASCII, so that it cannot be drawn like another's."""
        for claim in ("preferred_username", "email", "name"):
            letters = unicodedata.normalize("NFKD", self.text(claim).partition("@")[0])
            plain = letters.encode("ascii", "ignore").decode().lower()
            if name := re.sub(r"[^a-z0-9._-]+", ".", plain)[:40].strip("._-"):
                return name
        return "member"


def _at(source: Any, path: str) -> Any:
    """Find a claim. Its own name may have dots, as those that are addresses do."""
    if not isinstance(source, dict):
        return None
    if path in source:
        return source[path]
    first, dot, rest = path.partition(".")
    return _at(source.get(first), rest) if dot else None
