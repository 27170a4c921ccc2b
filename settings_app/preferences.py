"""The site's choices: those saved in Settings, else config.json's, else the defaults."""

import os
from dataclasses import dataclass

from councillib.providers.defaults import DEFAULT_MODELS
from settings_app.config_file import Config, read_config
from settings_app.models import SiteSettings


@dataclass(frozen=True)
class Preferences:
    """An empty backend, model, prompt or list means that nobody has chosen one."""

    default_backend: str
    default_model: str
    saved_mode: str
    default_councilor_ids: tuple[str, ...]
    secretary_backend: str
    secretary_model: str
    secretary_prompt: str
    infographic_backends: tuple[str, ...]
    local_model: str

    @property
    def default_mode(self) -> str:
        return self.saved_mode or "freeform"


def preferences() -> Preferences:
    return merge(SiteSettings.load(), read_config())


def merge(saved: SiteSettings, config: Config) -> Preferences:
    return Preferences(
        default_backend=saved.default_backend or config.defaults.backend,
        default_model=saved.default_model,
        saved_mode=saved.default_mode or config.defaults.mode,
        default_councilor_ids=tuple(saved.default_councilor_ids) or config.defaults.councilor_ids,
        secretary_backend=saved.secretary_backend or config.secretary.backend,
        # A model belongs to its backend, so both come from the same place.
        secretary_model=(
            saved.secretary_model if saved.secretary_backend else config.secretary.model
        ),
        secretary_prompt=saved.secretary_prompt or config.secretary.system_prompt,
        infographic_backends=(
            tuple(saved.infographic_backends)
            or config.defaults.infographic_backends
            or tuple(filter(None, [config.infographic.backend]))
        ),
        local_model=(
            saved.local_model
            or config.backend("local").model
            or os.environ.get("COUNCIL_LOCAL_MODEL")
            or DEFAULT_MODELS["local"]
        ),
    )
