"""Downloads the built-in model in the background, for a page to watch."""

import logging
import threading

from councillib.errors import CouncilError
from councillib.providers.local import weights

logger = logging.getLogger(__name__)


class Download(threading.Thread):
    def __init__(self, model: str) -> None:
        # It may die with the server: the next download carries on from the same bytes.
        super().__init__(name="model-download", daemon=True)
        self.model = model
        self.done = self.total = 0
        self.error = ""
        self.stopping = False

    def run(self) -> None:
        try:
            weights.download(self.model, self._advance)
        except CouncilError as error:
            self.error = str(error)
        except Exception:
            logger.exception("The download of %s failed", self.model)
            self.error = "The download failed. The cause is in council.log. Try again."

    def _advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        if self.stopping:
            raise CouncilError("The download is paused. It will carry on where it stopped.")


_downloads: dict[str, Download] = {}
_starting = threading.Lock()


def latest_download(model: str) -> Download | None:
    return _downloads.get(model)


def start_download(model: str) -> None:
    with _starting:
        if model not in _downloads or not _downloads[model].is_alive():
            download = Download(model)
            download.start()
            _downloads[model] = download
