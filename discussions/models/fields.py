from enum import StrEnum


def choices(enum: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.replace("_", " ").capitalize()) for member in enum]
