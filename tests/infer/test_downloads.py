"""Hub names, against a mock hub on this machine."""

import hashlib
import http.server
import socket
import threading

import pytest

from ndbridge.infer._hub.files import ModelFiles
from support import ROOT, run_python
from tiny_resnets import Transformers

COMMIT = "1" * 40


@pytest.fixture
def hub(tmp_path):
    """Serves the model me/tiny, in shards, and notes the paths that were asked for."""
    folder, asked = Transformers().write(tmp_path / "served", shards=2), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file, known = folder / self.path.rpartition("/")[2], self.path.startswith("/me/tiny/")
            content = file.read_bytes() if known and file.exists() else b""
            self.send_response(200 if content else 503 if "busy" in self.path else 404)
            if not content and "busy" not in self.path:
                self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
            self.send_header("Content-Length", len(content))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_port, asked
        server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # bound, so that nothing else takes it, but not listening
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def classify(tmp_path):
    """Runs the command with a cache that starts empty. Waiting to retry is a failure."""

    def run(model, port, offline="0"):
        code = f"""
            import os, sys, time
            from ndbridge.infer._cli import main
            time.sleep = lambda seconds: os._exit(99)
            sys.argv[1:] = ["classify", {str(ROOT / "examples/cat.png")!r}, "--model", {model!r}]
            main()
        """
        return run_python(
            code,
            check=False,
            HF_ENDPOINT=f"http://127.0.0.1:{port}",
            HF_HOME=str(tmp_path / "home"),
            HF_HUB_CACHE=str(tmp_path / "home/hub"),
            HF_HUB_OFFLINE=offline,
            HF_HUB_DISABLE_TELEMETRY="1",
            HF_TOKEN="",
            no_proxy="127.0.0.1",
        )

    return run


def assert_fails(result, message):
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert message in line


def test_a_cached_model_needs_no_network(hub, closed_port, classify):
    port, asked = hub
    online = classify("me/tiny", port)
    assert online.returncode == 0, online.stderr
    assert "class 0" in online.stdout
    files = [path for path in asked if "/resolve/" in path and not path.endswith("/config.json")]
    assert {path.split("/")[4] for path in files} == {COMMIT}
    for offline in "01":
        result = classify("me/tiny", closed_port, offline)
        assert (result.stdout, result.stderr) == (online.stdout, "")


def test_an_unknown_model(hub, classify):
    assert_fails(classify("me/other", hub[0]), "the hub has no such model")


def test_a_hub_in_trouble(hub, classify):
    assert_fails(classify("me/busy", hub[0]), "status 503")


@pytest.mark.parametrize(
    ("offline", "message"), [("0", "check the network"), ("1", "HF_HUB_OFFLINE")]
)
def test_no_network(closed_port, classify, offline, message):
    assert_fails(classify("me/tiny", closed_port, offline), message)


def test_a_file_in_a_subfolder_pins_the_commit(tmp_path, monkeypatch):
    revisions = []

    def download(name, file, revision, **_):
        revisions.append(revision)
        return tmp_path / "snapshots" / COMMIT / file

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: "cached")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    files = ModelFiles("me/tiny")
    for file in ("onnx/model.onnx", "onnx/model.onnx_data", "config.json"):
        files.path(file)
    assert revisions == [None, COMMIT, COMMIT]
