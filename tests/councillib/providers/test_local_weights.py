import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

import settings_app
from councillib.errors import CouncilError
from councillib.providers.defaults import DEFAULT_MODELS
from councillib.providers.local import files, hub, memory, weights

MODEL = "maker/model"
COMMIT = "a" * 40
WEIGHTS = bytes(range(256)) * 400
CONTENTS = {
    "config.json": b"{}",
    "tokenizer.json": b"{ }",
    "tokenizer_config.json": b"{  }",
    "model.safetensors": WEIGHTS,
    "training_args.bin": b"not needed",
}
TOTAL = len(WEIGHTS) + 9


def entry(name):
    data = CONTENTS[name]
    digest = hashlib.sha256(data).hexdigest()
    lfs = {"oid": digest, "size": len(data), "pointerSize": 1} if data is WEIGHTS else None
    return {"type": "file", "path": name, "size": len(data), "oid": digest[:40], "lfs": lfs}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        if MODEL not in self.path:
            self.reply(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in self.path:
            self.reply(200, json.dumps([entry(name) for name in CONTENTS]).encode())
        elif "/api/" in self.path:
            self.reply(200, json.dumps({"id": MODEL, "sha": COMMIT}).encode())
        else:
            self.send_file(name)

    do_HEAD = do_GET  # noqa: N815

    def send_file(self, name):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if self.command == "GET":
            self.server.fetched.append((name, start))
        etag = (entry(name)["lfs"] or entry(name))["oid"]
        headers = {"ETag": etag, "X-Repo-Commit": COMMIT}
        self.reply(206 if start else 200, CONTENTS[name][start:], headers)

    def reply(self, status, body, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch, dead_url):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "ENDPOINT", dead_url)
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 20_000)


@pytest.fixture
def fetched(monkeypatch):
    """Runs a hub, and lists the files asked of it with their first bytes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fetched = []
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.fetched
        server.shutdown()


def ignore(done, total):
    pass


def interrupted_download():
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        weights.download(MODEL, interrupt)
    (partial,) = Path(constants.HF_HUB_CACHE).rglob("*.partial")
    return partial


def test_downloads_only_what_is_needed_with_rising_progress(fetched, capfd):
    progress = []
    assert not weights.is_downloaded(MODEL)
    assert weights.download_size(MODEL) == TOTAL
    weights.download(MODEL, lambda *pair: progress.append(pair))
    assert progress == sorted(progress)
    assert (progress[0], progress[-1]) == ((0, TOTAL), (TOTAL, TOTAL))
    assert len(set(progress)) > 4
    assert sorted(name for name, _ in fetched) == sorted(set(CONTENTS) - {"training_args.bin"})
    assert weights.is_downloaded(MODEL)
    assert capfd.readouterr() == ("", "")


def test_an_interrupted_download_carries_on(fetched):
    held = interrupted_download().stat().st_size
    assert 0 < held < len(WEIGHTS)
    assert not weights.is_downloaded(MODEL)
    weights.download(MODEL, ignore)
    assert ("model.safetensors", held) in fetched
    assert (files.find(MODEL) / "model.safetensors").read_bytes() == WEIGHTS


def test_a_damaged_download_is_thrown_away(fetched):
    interrupted_download().write_bytes(b"damage")
    with pytest.raises(CouncilError, match="damaged"):
        weights.download(MODEL, ignore)
    weights.download(MODEL, ignore)
    assert (files.find(MODEL) / "model.safetensors").read_bytes() == WEIGHTS


@pytest.mark.parametrize("model", ["maker/typo", "not a/valid/id"])
def test_an_unknown_id_is_named(fetched, model):
    with pytest.raises(CouncilError, match="neither a folder nor a model"):
        weights.download(model, ignore)


def test_an_unreachable_hub_is_named():
    with pytest.raises(CouncilError, match="could not be reached"):
        weights.download(MODEL, ignore)


def test_a_full_disk_is_found_before_downloading(fetched, monkeypatch):
    monkeypatch.setattr(hub.shutil, "disk_usage", lambda path: SimpleNamespace(free=TOTAL))
    with pytest.raises(CouncilError, match=r"disk space.*HF_HOME"):
        weights.download(MODEL, ignore)
    assert not fetched


def test_a_folder_that_is_no_model_says_what_it_lacks(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(CouncilError, match=r"has no tokenizer\.json"):
        weights.download_size(str(tmp_path))
    with pytest.raises(CouncilError, match="is not a folder"):
        weights.download(str(tmp_path / "absent"), ignore)


def test_a_platform_without_the_library_is_told_the_alternatives(monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(CouncilError, match="Use Ollama"):
        weights.check_can_run(MODEL)


@pytest.mark.parametrize("controller", memory.CGROUP_FILES)
def test_a_container_limit_refuses_the_default_before_any_download(
    tmp_path, monkeypatch, controller
):
    limit, usage, cache = memory.CGROUP_FILES[controller]
    group = tmp_path / controller / "outer"
    group.mkdir(parents=True)
    (group / limit).write_text("900000000\n")
    (group / usage).write_text("700000000\n")
    (group / "memory.stat").write_text(f"anon 5\n{cache} 300000000\n")
    (tmp_path / "own").write_text(f"3:cpu:/\n0:{controller}:/outer/inner\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(weights, "find_spec", lambda name: object())
    with pytest.raises(CouncilError, match=r"needs 4\.9 GB of memory, and 0\.5 GB is available"):
        weights.check_can_run(DEFAULT_MODELS["local"])


def test_importing_loads_no_heavy_library():
    script = "import sys, councillib.providers.local.provider; print(*sys.modules)"
    root = Path(settings_app.__file__).parents[1]
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    assert not {"huggingface_hub", "mistralrs", "django"} & set(loaded)
