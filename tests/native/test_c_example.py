"""examples/c, built against the installed header and library."""

import subprocess
import zipfile

import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import ROOT


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built, lib = tmp_path_factory.mktemp("c") / "predict", nd.get_library_dir()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    linking = [f"-I{lib}/include", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lndbridge"]
    subprocess.run(
        ["cc", *strict, ROOT / "examples/c/predict.c", *linking, "-o", built], check=True
    )
    return built


def test_it_gives_python_s_bits_or_the_engine_s_message(program, tmp_path):
    model = Predictor(lambda x: nd.softmax(x / 3), inputs=[DataDesc("x", (None, 3), nd.float64)])
    model.save(tmp_path / "model.ndb")
    with zipfile.ZipFile(tmp_path / "model.ndb") as archive:
        archive.extractall(tmp_path / "model")

    def run(*arguments):
        result = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == bool(result.stderr)
        return result.stdout + result.stderr

    printed = run("model", "0.1", "-2", "1e-3").split()
    assert [list(map(float, printed))] == model.predict([[0.1, -2, 1e-3]])[0].tolist()
    assert "the model takes 'x' of shape (any, 3)" in run("model", "1")
    assert "absent/manifest.txt" in run("absent", "1")
