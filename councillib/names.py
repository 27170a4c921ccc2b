"""The one way to name a person or a group.

`@ada` is a person and `group:Legal` is a group. A bare name is whichever of the two exists, and
is refused if both do, so that nobody can receive what was meant for a group by taking its name.
"""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib.auth.models import Group, User
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from councillib.errors import CouncilError
from councillib.text import printable

Named = User | Group
Row = TypeVar("Row", User, Group)

PERSON, GROUP = "@", "group:"
MOST_NAMES = 500
NAMES_SHOWN = 5
_ITEM = re.compile(r'(?:"[^"]*"|[^,;\n])+')
_WORD = re.compile(r'(?:"[^"]*"|\S)+')


def exact(whom: Named) -> str:
    """Returns the name that means this person or group and no other."""
    return f'{GROUP}"{whom}"' if isinstance(whom, Group) else f"{PERSON}{whom}"


def label(whom: Named) -> str:
    return f"{'group' if isinstance(whom, Group) else 'user'} {whom}"


def split(text: str) -> list[str]:
    """Splits a typed list at commas, and at the spaces that are not inside a group's name."""
    items = [item.strip() for item in _ITEM.findall(printable(text))]
    spaced = matching([item for item in items if " " in item][:MOST_NAMES])
    return [name for item in items for name in ([item] if item in spaced else _WORD.findall(item))]


def matching(names: Iterable[str]) -> dict[str, Named]:
    """Returns the active person or the group for each name that means exactly one."""
    return {name: found[0] for name, found in _meanings(names).items() if len(found) == 1}


def find_all(names: Iterable[str], *, deactivated: bool = False) -> list[Named]:
    """Returns each once, or raises with the names that mean nobody, or more than one."""
    meanings = _meanings(_not_too_many(names), deactivated)
    if unknown := [name for name, found in meanings.items() if not found]:
        if all(_is_group(name) for name in unknown):
            raise _no_such_group(unknown)
        unknown = [name.removeprefix(PERSON) for name in unknown]
        raise CouncilError(
            f"Nobody here is called {_quoted(unknown)}. Check the spelling, or ask staff to invite "
            "them."
        )
    for name, found in meanings.items():
        if len(found) > 1:
            choices = " or ".join(map(exact, found))
            raise CouncilError(f"“{name}” could mean more than one. Write {choices}.")
    return list(dict.fromkeys(found[0] for found in meanings.values()))


def find(name: str, *, deactivated: bool = False) -> Named:
    return find_all([name], deactivated=deactivated)[0]


def find_groups(names: Iterable[str]) -> list[Group]:
    """Finds groups where nobody else could be meant, so the prefix may be left out."""
    found = find_all(name if _is_group(name) else GROUP + name for name in names)
    return [each for each in found if isinstance(each, Group)]


def find_people(names: Iterable[str], *, deactivated: bool = False) -> list[User]:
    """Finds people where no group could be meant."""
    given = (PERSON + name.removeprefix(PERSON) for name in names)
    found = find_all(given, deactivated=deactivated)
    if groups := [str(each) for each in found if isinstance(each, Group)]:
        raise CouncilError(f"{_quoted(groups)} is a group. Name people here.")
    return [each for each in found if isinstance(each, User)]


def people_among(named: Iterable[Named]) -> list[User]:
    """Returns these people, and then the active members of these groups, each once."""
    named = list(named)
    groups = [each for each in named if isinstance(each, Group)]
    members = User.objects.filter(groups__in=groups, is_active=True).order_by("username")
    return list(dict.fromkeys([*(each for each in named if isinstance(each, User)), *members]))


def group_ids(user: User) -> QuerySet[Any, Any]:
    """Selects the ids of the person's groups, for a subquery that reads only memberships."""
    return User.groups.through.objects.filter(user=user).values("group")


def groups_called(name: str) -> QuerySet[Group]:
    """Selects those of this name in any letter case, the oldest first."""
    return _in_any_case(Group.objects.order_by("pk"), "name", {name})


def offered_groups(user: User, also: Iterable[Group] = ()) -> QuerySet[Group]:
    """Selects those to suggest: the person's own, or all of them for staff."""
    theirs = Q(pk__in=group_ids(user)) | Q(pk__in=[group.pk for group in also])
    rows = Group.objects.all() if user.is_staff else Group.objects.filter(theirs)
    return rows.order_by(Lower("name"), "pk")


def _meanings(names: Iterable[str], deactivated: bool = False) -> dict[str, list[Named]]:
    typed = {name: printable(name).strip() for name in names}
    as_person = {n: t.removeprefix(PERSON) for n, t in typed.items() if not _is_group(t)}
    as_group = {
        n: _group_name(t) for n, t in typed.items() if _is_group(t) or not t.startswith(PERSON)
    }
    accounts = User.objects.all() if deactivated else User.objects.filter(is_active=True)
    people = _called(accounts, "username", as_person)
    groups = _called(Group.objects.all(), "name", as_group)
    return {name: [*people.get(name, ()), *groups.get(name, ())] for name in typed}


def _called(rows: QuerySet[Row], field: str, wanted: dict[str, str]) -> dict[str, list[Row]]:
    """Finds the rows for each name. Letter case matters only between twins."""
    twins: dict[str, list[Row]] = {}
    for row in _in_any_case(rows, field, set(wanted.values())).order_by(field):
        twins.setdefault(str(row).lower(), []).append(row)
    near = {key: twins.get(name.lower(), []) for key, name in wanted.items()}
    return {
        key: [r for r in found if str(r) == wanted[key]] or found for key, found in near.items()
    }


def _in_any_case(rows: QuerySet[Row], field: str, names: set[str]) -> QuerySet[Row]:
    like = Q(folded__in={name.lower() for name in names}) | Q((f"{field}__in", names))
    # SQLite lowers only ASCII letters, but its patterns are Python's.
    if others := sorted(re.escape(name) for name in names if not name.isascii()):
        like |= Q((f"{field}__iregex", f"^({'|'.join(others)})$"))
    return rows.alias(folded=Lower(field)).filter(like)


def _is_group(name: str) -> bool:
    return name.removeprefix(PERSON).lower().startswith(GROUP)


def _group_name(typed: str) -> str:
    name = typed.partition(":")[2].strip() if _is_group(typed) else typed
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else name


def _not_too_many(names: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(map(printable, names)))
    if len(names) > MOST_NAMES:
        raise CouncilError(f"Name at most {MOST_NAMES} people, not {len(names):,}.")
    return names


def _no_such_group(names: list[str]) -> CouncilError:
    return CouncilError(
        f"There is no group called {_quoted([_group_name(name) for name in names])}. Check the "
        "spelling, or ask staff to make it."
    )


def _quoted(names: list[str]) -> str:
    return ", ".join(f"“{name[:150]}”" for name in names[:NAMES_SHOWN])
