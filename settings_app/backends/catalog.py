"""What one person can run on, and which backend and model a seat gets."""

from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec

from django.contrib.auth.models import User

from billing import places
from billing.boundary import REMEDY, Boundary, marks
from councillib.errors import CouncilError
from councillib.providers import hosting, lookup
from councillib.providers.contract import Endpoint
from councillib.providers.defaults import DEFAULT_MODELS
from councillib.providers.hosting import is_own_hardware
from settings_app.backends.addresses import Address, addresses
from settings_app.backends.probe import chat_models
from settings_app.config_file import read_config
from settings_app.keys.env_files import KEY_VARIABLES
from settings_app.keys.keyring import OWN_KEY, Key, Keyring, mask
from settings_app.models import SiteSettings
from settings_app.preferences import merge

NOT_ASKED = "(the first that it lists)"
# These end `stands_in_for`, unless the reason is that there is no key.
NOT_LOCAL, NOT_ALLOWED = " (not local)", " (not allowed)"


@dataclass(frozen=True)
class Choice:
    backend: str
    model: str
    # The "backend/model" that was asked for, if this one speaks in its place.
    stands_in_for: str = ""


@dataclass(frozen=True)
class Status:
    name: str
    label: str
    problem: str
    masked_key: str
    key_source: str
    base_url: str
    takes_key: bool

    @property
    def ready(self) -> bool:
        return not self.problem


class Backends:
    """A snapshot: only making one queries the database, so async code may use it afterwards.

    Choosing a backend or model, and `statuses`, may ask a self-hosted server for its models,
    once, and block meanwhile. Nothing else uses the network.

    Whatever lies beyond the `boundary` has a problem, and is never asked anything.
    """

    def __init__(self, user: User | None, boundary: Boundary | None = None) -> None:
        self.boundary, self._marks = boundary or Boundary(), marks()
        self.user, config = user, read_config()
        self.preferences = merge(SiteSettings.load(), config)
        self._is_operator = user is None or user.is_staff
        self._addresses = addresses(config)
        keyring = Keyring(user, config)
        self._keys = {name: keyring.find(address) for name, address in self._addresses.items()}
        self._listings: dict[str, list[str] | CouncilError] = {}
        self._located: set[tuple[str, str]] = set()
        # A dry run asks only the site's own Ollama for its models.
        self.asks_vendors = True

    def names(self) -> list[str]:
        return list(self._addresses)

    def problem(self, name: str) -> str:
        """Says why the backend cannot run, or "" if nothing is known against it."""
        if name not in self._addresses:
            return (
                f"There is no backend called {name!r}. Use one of {', '.join(self.names())}, "
                "or add a connection of that name in Settings."
            )
        if refusal := self.refusal(name):
            return refusal
        if self._is_keyless(name):
            variable = next(key for key, backend in KEY_VARIABLES.items() if backend == name)
            remedy = f"Set {variable}, or save" if self._is_operator else "Save"
            return f"There is no key for {name}. {remedy} one in Settings."
        if name == "local" and find_spec("mistralrs") is None:
            return "The built-in model does not run on this computer. Use Ollama or an API key."
        key = self._keys[name]
        return key.problem if key else ""

    def endpoint(self, name: str) -> Endpoint:
        if problem := self.problem(name):
            raise CouncilError(problem)
        key = self._keys[name]
        value = key.value if key else ""
        return replace(self._place(name), api_key=value, own_key=self.uses_own_key(name))

    def refusal(self, name: str, model: str = "") -> str:
        """Says why the boundary rules it out, or "". Given a model, it may ask Ollama about it."""
        if name not in self._addresses or self.boundary == Boundary():
            return ""
        place = self._place(name)
        if refusal := self.boundary.refusal(place, model, self._marks):
            return refusal
        is_in_doubt = self.boundary.local_only and model and place.protocol == "ollama"
        if is_in_doubt and (name, model) not in self._located:
            self._located.add((name, model))
            # If it does not say, the ledger asks again before anything is sent.
            with suppress(CouncilError):
                lookup.learn_where_it_runs(place, model)
        return self.boundary.refusal(place, model, self._marks)

    def address(self, name: str) -> str:
        """Returns where its calls go, as it may be shown."""
        return self._addresses[name].shown_url or hosting.url_of(self._place(name))

    def uses_own_key(self, name: str) -> bool:
        key = self._keys.get(name)
        return key is not None and key.source == OWN_KEY

    def try_key(self, name: str, key: str) -> None:
        """Use this key in this snapshot only, to test it before it is saved."""
        self._keys[name] = Key(key, mask(key), "the form")

    def resolve(self, backend: str) -> str:
        """Returns the backend's own name, where it may have been given as "default"."""
        if backend not in {"", "default"}:
            return backend
        chosen = self.preferences.default_backend
        if chosen and not self.refusal(chosen):
            return chosen
        if found := next(filter(self._is_set_up, self.names()), None):
            return found
        if self.boundary.backends is None:
            raise CouncilError(f"This is local only, and no local backend can run. {REMEDY}")
        allowed = ", ".join(sorted(self.boundary.backends)) or "no backend in common"
        raise CouncilError(
            f"No backend can run: staff's rules allow {allowed}"
            f"{', and local only' * self.boundary.local_only}. Ask staff to set one up, or to "
            "change the rules in Settings, under Privacy."
        )

    def default(self) -> Choice:
        return self.exactly("default", "")

    def choose(self, backend: str, model: str) -> Choice:
        """Chooses for a councilor or the secretary. A keyless or barred one gets a stand-in."""
        name = self.resolve(backend)
        meant = name
        if model and backend != name:
            # It was named for whichever backend is the default without the boundary.
            with_keys = (each for each in self.names() if not self._is_keyless(each))
            meant = self.preferences.default_backend or next(with_keys)
        if self.refusal(meant, model):
            default = self.default()
            wanted = "/".join(filter(None, [meant, model or DEFAULT_MODELS.get(meant)]))
            is_listed = self.boundary.backends is None or meant in self.boundary.backends
            return replace(
                default, stands_in_for=wanted + (NOT_LOCAL if is_listed else NOT_ALLOWED)
            )
        if backend == name and self._is_keyless(name):
            default = self.default()
            return Choice(default.backend, default.model, f"{name}/{model or DEFAULT_MODELS[name]}")
        if name == "local":
            # Whoever runs it, the councilor may have been written by anyone.
            self.check_local_model(model)
        return self.exactly(name, model)

    def exactly(self, backend: str, model: str) -> Choice:
        """Chooses a backend that the person asked for by name: nothing stands in."""
        name = self.resolve(backend)
        if refusal := self.refusal(name, model):
            raise CouncilError(f"{refusal} Choose another, or leave the backend and model out.")
        if problem := self.problem(name):
            raise CouncilError(problem)
        if name == "local" and not self._is_operator:
            self.check_local_model(model)
        return Choice(name, model or self._default_model(self._addresses[name]))

    def check_local_model(self, model: str) -> None:
        """Refuse a folder or download that staff have not chosen."""
        chosen = self.preferences
        allowed = {"", chosen.local_model}
        if chosen.secretary_backend == "local":
            allowed.add(chosen.secretary_model)
        if model not in allowed:
            raise CouncilError(
                f"{model!r} is not this site's built-in model. Leave the model out, or have "
                "staff choose it in Settings or with COUNCIL_LOCAL_MODEL."
            )

    def statuses(self) -> list[Status]:
        """Describes every backend. Ollama is ready only if it is running and has a model."""
        return [
            _status(
                address,
                self._keys[name],
                self._ollama_problem() if name == "ollama" else self.problem(name),
            )
            for name, address in self._addresses.items()
        ]

    def _place(self, name: str) -> Endpoint:
        """Returns its endpoint, without a key."""
        address = self._addresses[name]
        place = Endpoint(name, address.protocol, "", address.base_url, responses=address.responses)
        return replace(place, direct=places.is_marked(hosting.url_of(place), self._marks))

    def _is_keyless(self, name: str) -> bool:
        address = self._addresses.get(name)
        return address is not None and address.needs_key and self._keys[name] is None

    def _is_set_up(self, name: str) -> bool:
        if self.refusal(name) or (
            name == "local" and self.boundary.local_only and self.problem(name)
        ):
            return False
        # An unusable key counts: it is an error to report, not a reason to try another vendor.
        return not (self._ollama_problem() if name == "ollama" else self._is_keyless(name))

    def _ollama_problem(self) -> str:
        try:
            self._chat_models("ollama")
        except CouncilError as error:
            return str(error)
        return ""

    def _default_model(self, address: Address) -> str:
        chosen = self.preferences
        if address.name == "local":
            return chosen.local_model
        saved = chosen.default_model if address.name == chosen.default_backend else ""
        for model in (saved, address.model):
            if model and not self.refusal(address.name, model):
                return model
        if address.protocol not in {"ollama", "compatible"}:
            return DEFAULT_MODELS[address.name]
        if address.name != "openai":
            return self._chat_models(address.name)[0]
        # This may be a proxy for OpenAI itself, and some of those list nothing.
        with suppress(CouncilError):
            if DEFAULT_MODELS["openai"] not in self._chat_models("openai"):
                return self._chat_models("openai")[0]
        return DEFAULT_MODELS["openai"]

    def _chat_models(self, name: str) -> list[str]:
        if not (self.asks_vendors or is_own_hardware(self.endpoint(name), "")):
            return [DEFAULT_MODELS.get(name) or NOT_ASKED]
        if name not in self._listings:
            try:
                listed = chat_models(place := self.endpoint(name))
                self._listings[name] = [
                    model
                    for model in listed
                    if not self.boundary.refusal(place, model, self._marks)
                ]
            except CouncilError as error:
                self._listings[name] = error
        listing = self._listings[name]
        if isinstance(listing, CouncilError):
            raise listing
        if not listing:
            remedy = "Get one with `ollama pull`" if name == "ollama" else "Load or name one"
            raise CouncilError(f"{name} is running but has no chat model. {remedy}.")
        return listing


def _status(address: Address, key: Key | None, problem: str) -> Status:
    return Status(
        name=address.name,
        label=address.label,
        problem=problem,
        masked_key=key.masked if key else "",
        key_source=key.source if key else "",
        base_url=address.shown_url,
        takes_key=address.takes_key,
    )


def with_reason(stands_in_for: str, no_key: str) -> str:
    """Returns what a seat stands in for, with these words after it if that had no key."""
    return stands_in_for + no_key * (not stands_in_for.endswith((NOT_LOCAL, NOT_ALLOWED)))
