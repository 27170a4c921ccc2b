"""The one form through which Settings, the admin and the command add or change a server."""

import re
import shlex
import shutil
from pathlib import Path
from typing import Any, cast

from django import forms
from django.contrib.auth.models import Group, User
from django.db import transaction

from councillib.fields import VersionedForm
from councillib.logs import keep_secret
from tool_servers import services
from tool_servers.models import Server, Tool, Who

VERBATIM = {"autocapitalize": "none", "spellcheck": "false", "autocomplete": "off"}
ONLY_SUPERUSERS = "Only a superuser can add or change a server that is a command."
_HEADER = re.compile(r"([\w-]+) *: *([ -~]+)", re.ASCII)
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=([^\0]+)", re.ASCII)
_OWN_HEADERS = re.compile(r"host|accept.*|content-.*|transfer-encoding|connection|mcp-.*", re.I)


class CommandField(forms.CharField):
    """A program and its arguments. Quotes group words, and nothing else is special."""

    def prepare_value(self, value: Any) -> Any:
        return shlex.join(value) if isinstance(value, list) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)

    def clean(self, value: Any) -> list[str]:
        text = super().clean(value)
        try:
            if text.isprintable():
                return shlex.split(text)
        except ValueError:
            pass
        raise forms.ValidationError("Give one line, and close each quotation mark.")


class ToolBoxes(forms.CheckboxSelectMultiple):
    template_name = "tool_servers/tool_boxes.html"
    tools: list[Tool] = []

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        return {"name": name, "ticked": value or (), "tools": self.tools}


class ServerForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    command = CommandField(
        label="Or a command",
        required=False,
        max_length=4_000,
        widget=forms.TextInput(VERBATIM),
        help_text="A program on this machine and its arguments, with full paths. No shell runs it.",
    )
    secrets = forms.CharField(
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 2, **VERBATIM}),
        help_text="One on each line: “Authorization: Bearer …” for a URL, or “NAME=value” for a "
        "command. They are encrypted, and never shown again.",
    )
    forget_secrets = forms.BooleanField(label="Remove the saved secrets", required=False)
    tools = forms.MultipleChoiceField(
        required=False,
        widget=ToolBoxes,
        help_text="Councilors read each description as it stands here. Tick only what you trust.",
        error_messages={
            "invalid_choice": "A tool that you ticked is not read-only, or has changed since this "
            "page was opened. Read the list again, and tick anew."
        },
    )

    class Meta:
        model = Server
        fields = ["name", "url", "command", "own", "briefing", "who", "people", "groups"]
        widgets = {
            "name": forms.TextInput(VERBATIM),
            "url": forms.TextInput(VERBATIM),
            "briefing": forms.Textarea({"rows": 2}),
            "people": forms.CheckboxSelectMultiple,
            "groups": forms.CheckboxSelectMultiple,
        }

    field_order = [
        *("tools", "name", "url", "command", "own", "secrets", "forget_secrets"),
        *("briefing", "who", "people", "groups"),
    ]
    # Whether it is a superuser's, or the command line's.
    may_run_commands = False

    def __init__(self, *args: Any, may_run_commands: bool = False, **kwargs: Any) -> None:
        server = kwargs.get("instance")
        self._tools = list(server.tools.all()) if server and server.pk else []
        ticked = [tool.version for tool in self._tools if tool.enabled]
        kwargs["initial"] = {**(kwargs.get("initial") or {}), "tools": ticked}
        super().__init__(*args, **kwargs)
        self.may_run_commands |= may_run_commands
        self._before, self._is_new = self.instance.place, self.instance.pk is None
        # Discussions and councilors refer to it by name.
        self.fields["name"].disabled = not self._is_new
        self._offer()
        if names := self.instance.secret_names:
            self.fields["secrets"].help_text = (
                f"Saved: {', '.join(names)}. Leave this empty to keep them, or give them all "
                "again, one on each line. Changing the address removes them."
            )
        unwanted = {
            "command": not self.may_run_commands,
            "own": not self.may_run_commands,
            "forget_secrets": not names,
            "tools": not self._tools,
        }
        for name in filter(unwanted.get, unwanted):
            del self.fields[name]
            self._saved.pop(name, None)

    def _offer(self) -> None:
        people, groups = (cast(Any, self.fields[name]) for name in ("people", "groups"))
        people.queryset = User.objects.order_by("username")
        groups.queryset = Group.objects.order_by("name")
        tools = cast(Any, self.fields["tools"])
        tools.choices = [(tool.version, tool.name) for tool in self._tools if not tool.problem]
        tools.widget.tools = sorted(self._tools, key=lambda tool: bool(tool.problem))

    @property
    def needs_listing(self) -> bool:
        """Says, once it is saved, whether the server should be asked for its tools."""
        has_moved = self.instance.place != self._before
        return bool(has_moved or self.cleaned_data["secrets"] or not self._tools)

    def clean_command(self) -> list[str]:
        command: list[str] = self.cleaned_data["command"]
        if command and tuple(command) != self._before.command:
            program = command[0]
            if not shutil.which(program) or ("/" in program and not Path(program).is_absolute()):
                raise forms.ValidationError(
                    f"No program called {program} is on Council's PATH. Give its full path."
                )
        return command

    def clean(self) -> None:
        super().clean()
        given = self.cleaned_data
        if not self.may_run_commands and (self._before.command or self.data.get("command")):
            raise forms.ValidationError(ONLY_SUPERUSERS)
        if given.get("who") == Who.CHOSEN and not (given.get("people") or given.get("groups")):
            self.add_error("who", "Choose some people or groups.")
        if self.has_error("url") or self.has_error("command"):
            return
        if bool(given["url"]) == bool(given.get("command")):
            either = "Give either a URL or a command." if self.may_run_commands else "Give a URL."
            self.add_error("url", either)
        elif given["url"] and given.get("own"):
            self.add_error("own", "This is for a command. A URL is judged by its address.")
        elif "secrets" in given:
            given["secrets"] = self._secrets(given["secrets"], of_url=bool(given["url"]))

    def _secrets(self, text: str, *, of_url: bool) -> dict[str, str]:
        shape = "Header-Name: value" if of_url else "NAME=value"
        secrets = {}
        for number, line in enumerate(filter(str.strip, text.splitlines()), 1):
            found = (_HEADER if of_url else _VARIABLE).fullmatch(line.strip())
            # The message must not quote the line.
            if not found:
                raise forms.ValidationError({"secrets": f"Write line {number} as “{shape}”."})
            if of_url and _OWN_HEADERS.fullmatch(found[1]):
                raise forms.ValidationError({"secrets": f"Council sets {found[1]} itself."})
            secrets[found[1]] = keep_secret(found[2])
        return secrets

    @transaction.atomic
    def store(self) -> Server:
        """Saves it all. At a new address it is a new server, with no secrets and no tools."""
        server, given = cast(Server, self.instance), self.cleaned_data
        has_moved = server.place != self._before
        if given["secrets"] or has_moved or given.get("forget_secrets"):
            services.replace_secrets(server, given["secrets"])
        self.save()
        if changed := [name for name in self.changed_data if name not in ("tools", "version")]:
            what = "added" if self._is_new else f"changed {', '.join(changed)}"
            chosen = [*given["people"], *given["groups"]] if server.who == Who.CHOSEN else []
            whom = ", ".join(map(str, chosen)) or server.who
            services.note(server, f"{what}; now {server.label}, for {whom}")
        if has_moved:
            server.tools.all().delete()
        else:
            ticked = [tool for tool in self._tools if tool.version in given.get("tools", ())]
            services.switch(server, ticked, on=True)
            services.switch(server, [tool for tool in self._tools if tool not in ticked], on=False)
        return server
