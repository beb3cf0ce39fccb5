"""Hub names, against a mock hub on this machine."""

import hashlib
import http.server
import socket
import threading

import pytest

from ndbridge.infer._importers.hub.files import ModelFiles
from support import ROOT, onnx_graphs, run_python
from support.tiny_resnets import Transformers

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
            refusal = 503 if "busy" in self.path else 403 if "gated" in self.path else 404
            self.send_response(200 if content else refusal)
            if "gated" in self.path:
                self.send_header("X-Error-Code", "GatedRepo")
            elif not content and "busy" not in self.path:
                self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
            self.send_header("Content-Length", len(content))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def do_CONNECT(self):
            """As a proxy that lets nothing out."""
            self.send_error(407)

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

    def run(model, port, offline="0", *options, **variables):
        code = f"""
            import os, sys, time
            from ndbridge.infer._cli import main
            time.sleep = lambda seconds: os._exit(99)
            sys.argv[1:] = ["classify", {str(ROOT / "examples/cat.png")!r}, "--model", {model!r}]
            sys.argv += {options!r}
            main()
        """
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "home/hub"),
            "HF_HUB_OFFLINE": offline,
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_TOKEN": "",
            "no_proxy": "127.0.0.1",
        }
        return run_python(code, check=False, **settings | variables)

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


@pytest.fixture
def snapshot(tmp_path):
    """The folder of me/tiny in a cache that `hf download` filled, which notes no absent files."""
    repository = tmp_path / "home/hub/models--me--tiny"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(COMMIT)
    (repository / "snapshots" / COMMIT).mkdir(parents=True)
    return repository / "snapshots" / COMMIT


@pytest.mark.parametrize("offline", "01")
def test_shards_that_another_tool_cached(snapshot, closed_port, classify, offline):
    Transformers().write(snapshot, shards=2)
    result = classify("me/tiny", closed_port, offline)
    assert (result.stderr, "class 0" in result.stdout) == ("", True)


@pytest.mark.parametrize("offline", "01")
def test_an_onnx_file_that_another_tool_cached(snapshot, closed_port, classify, offline):
    nodes = [onnx_graphs.node("ReduceMean", "x", axes=[2, 3], keepdims=0)]
    onnx_graphs.saved(snapshot, onnx_graphs.model(nodes, {"x": ("float32", [1, 3, 8, 8])}))
    result = classify("me/tiny", closed_port, offline, "--preprocess", "imagenet")
    assert (result.stderr, "%" in result.stdout) == ("", True)


def test_a_cached_model_behind_a_proxy_that_refuses(snapshot, hub, closed_port, classify):
    Transformers().write(snapshot)
    places = {
        "HF_ENDPOINT": f"https://127.0.0.1:{closed_port}",
        "https_proxy": f"http://127.0.0.1:{hub[0]}",
    }
    result = classify("me/tiny", closed_port, **places, no_proxy="", NO_PROXY="")
    assert (result.stderr, "class 0" in result.stdout) == ("", True)


def test_a_file_that_is_known_to_be_absent_causes_no_retries(snapshot, closed_port, classify):
    absent = snapshot.parents[1] / ".no_exist" / COMMIT
    absent.mkdir(parents=True)
    (absent / "config.json").touch()
    assert_fails(classify("me/tiny", closed_port), "check the network")


def test_a_gated_model(hub, classify):
    assert_fails(classify("me/gated", hub[0]), "accept its terms")


def test_a_missing_shard(hub, classify, tmp_path):
    (tmp_path / "served/model-1.safetensors").unlink()
    assert_fails(
        classify("me/tiny", hub[0]), "model-1.safetensors of 'me/tiny': the hub model has no"
    )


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
