"""The hub's own client, against a small hub on loopback."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from unittest.mock import Mock

import pytest

from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.results.changes import changed_parts
from tiny_models import write_tokenizer

OLD, NEW = "a" * 40, "b" * 40
REVISIONS = {"main": NEW, "v1": OLD, OLD: OLD, NEW: NEW}
LLAMA = {"model_type": "llama", "vocab_size": 259, "hidden_size": 8, "intermediate_size": 8}
LLAMA |= {"num_hidden_layers": 1, "num_attention_heads": 2}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        words = self.path.partition("?")[0].removeprefix("/api/models").split("/", 5)
        _, _, name, action, revision, *path = [*words, *["revision", "main"][len(words) - 3 :]]
        commit, files = REVISIONS.get(revision), self.server.files
        if name == "novel":
            files = files | {"config.json": b'{"model_type": "novel"}'}
        if name == "gated":
            return self.reply(403, b"", {"X-Error-Code": "GatedRepo"})
        if not commit:
            return self.reply(404, b"", {"X-Error-Code": "RevisionNotFound"})
        listed = [
            {"type": "file", "path": file, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for file, data in files.items()
        ]
        if action != "resolve":
            about = {"id": name, "sha": commit, "siblings": [{"rfilename": file} for file in files]}
            return self.reply(200, json.dumps(listed if action == "tree" else about).encode(), {})
        if name == "quantised":
            return self.reply(404, b"", {"X-Error-Code": "EntryNotFound"})
        self.server.asked.add(path[0])
        data = files[path[0]]
        return self.reply(
            200, data, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(data).hexdigest()}
        )

    do_HEAD = do_GET

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    write_tokenizer(tmp_path / "repository")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = set()
        server.files = {path.name: path.read_bytes() for path in tmp_path.glob("repository/*")}
        server.files |= {"config.json": json.dumps(LLAMA).encode(), "model.safetensors": b"weights"}
        server.files |= {"consolidated.safetensors": b"again", "other/model.safetensors": b"more"}
        address = f"http://127.0.0.1:{server.server_port}"
        files = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", address)
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def parts(spec):
    return open_backend(Model(spec)).fingerprint()


def test_a_revision_is_pinned_and_recorded_apart_from_the_weights(hub):
    latest = parts("cpu:lab/organ")
    assert latest["revision"] == NEW
    assert parts("cpu:lab/organ@v1") == parts(f"cpu:lab/organ@{OLD}") == latest | {"revision": OLD}
    assert hub.asked == set(hub.files) - {"consolidated.safetensors", "other/model.safetensors"}
    hub.files = None  # Any further request would fail.
    assert (parts("cpu:lab/organ"), parts("cpu:lab/organ@v1")["revision"]) == (latest, OLD)


@pytest.mark.parametrize("kind", ["cpu", "transformers"])
def test_an_architecture_is_refused_before_its_weights_are_fetched(hub, kind):
    if kind == "transformers":
        pytest.importorskip(kind)
    with pytest.raises(BackendError, match="'novel' architecture"):
        parts(f"{kind}:lab/novel")
    assert hub.asked == {"config.json"}


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("lab/gated", "ask for access at .*/lab/gated, then run `hf auth login`"),
        ("lab/organ@v2", "has no revision 'v2'"),
        ("lab/organ@", "expected a commit"),
        ("lab/quantised", "no config.json; .*gguf:FILE"),
        ("organ.gguf", "runs as gguf:organ.gguf"),
    ],
)
def test_what_cannot_be_fetched_says_what_to_do(hub, target, cause):
    with pytest.raises(BackendError, match=cause):
        parts(f"cpu:{target}")


def test_a_revision_alone_is_no_change():
    def side(**parts):
        fingerprint = {f"organ.{name}": value for name, value in parts.items()}
        same = {"policy": "", "fallback": False, "seed": 0, "organ_repeatable": False}
        return Mock(fingerprint=fingerprint, model=f"cpu:lab/organ@{parts.get('revision')}", **same)

    assert changed_parts(side(weights="1"), side(weights="1", revision=NEW)) == {}
    changed = changed_parts(side(weights="1", revision=OLD), side(weights="2", revision=NEW))
    assert changed["organ.revision"] == (OLD, NEW)
