"""Turns a coding agent's definition, `NAME.md` with frontmatter, into the text of an ABOUT.md."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from django.utils.text import Truncator

from councillib.errors import CouncilError
from councillib.providers.defaults import CLAUDE_ALIASES
from councilors.storage import about, about_writer, names

LONGEST_DESCRIPTION = 300
# Descriptions go on to tell the calling agent when to delegate, with sample conversations.
_EXAMPLES = re.compile(r"\\n|<example>|\bExamples?:")


@dataclass(frozen=True)
class Agent:
    slug: str
    about_text: str
    notice: str = ""


def convert(file_name: str, text: str) -> Agent:
    prompt = about.body_of(text)
    fields = about.loose_fields(text, file_name) if prompt != text else {}
    description = " ".join(fields.get("description", "").split())
    if not (description and prompt.strip()):
        raise CouncilError(
            f"{file_name} is not an agent's definition. It needs a `description` in its "
            "frontmatter, and a prompt below that."
        )
    name = fields.get("name") or PurePath(file_name).stem.removesuffix(".agent")
    backend, model, notice = _voice(fields.get("backend", ""), fields.get("model", ""))
    summary = _EXAMPLES.split(description)[0].strip() or description
    kept = {key: fields.get(key) for key in ("temperature", "effort", *about.LISTS)}
    composed = about_writer.compose(
        {
            "name": re.sub("[-_]", " ", name).title() if name.islower() else name,
            "description": Truncator(summary).chars(LONGEST_DESCRIPTION),
            "backend": backend,
            "model": model,
            **kept,
            "prompt": prompt,
        }
    )
    about.parse(composed, file_name)
    return Agent(names.as_slug(name) or "agent", composed, notice)


def _voice(backend: str, model: str) -> tuple[str, str, str]:
    """Returns the backend, the model, and a notice if the model that was named is not used."""
    model = "" if model.lower() == "inherit" else CLAUDE_ALIASES.get(model.lower(), model)
    if backend or not model:
        return backend or "default", model, ""
    if model.removeprefix("anthropic/").startswith("claude-"):
        return "anthropic", model.removeprefix("anthropic/"), ""
    return "default", "", f"It names the model {model!r} and no backend, so it uses the default."
