"""Each way to install gives the bits of the checkout's own build. Three builds cover each axis."""

import json
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

import ndbridge as nd
from support import ROOT
from support.environments import (
    NEWEST,
    OLDEST,
    PYPROJECT,
    Environment,
    output_of,
    pinned,
)

MAIN_JOB = [Path(__file__).with_name("main_job.py"), ROOT]
CLASSIFY = ["classify", "cat.png", "--model", "microsoft/resnet-18", "--json"]
JDK = "java|jar$"
BUILD_TOOLS = r".*\+\+|cmake"
INSTALL = ["install", "--no-compile"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree, with its uncommitted changes."""
    folder = tmp_path_factory.mktemp("clone")
    output_of("git", "init", folder)
    git = ["git", "--git-dir", folder / ".git", "--work-tree", ROOT]
    output_of(*git, "add", "--all", cwd=ROOT)
    output_of(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--message", "test")
    output_of("git", "-C", folder, "checkout", ".")
    return folder


@pytest.fixture(scope="module")
def sdist(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    (clone / "private.ndb").write_text("left in the checkout by its user")
    output_of(sys.executable, "-m", "build", "--sdist", "--outdir", folder, clone)
    (archive,) = folder.iterdir()
    return archive


@pytest.fixture(scope="module")
def from_sdist(sdist, tmp_path_factory):
    """GCC, the oldest Python, no JDK, and the lowest version of every dependency."""
    here = Environment(tmp_path_factory.mktemp("from_sdist"), OLDEST, without=f"{JDK}|cmake")
    cmake = f"cmake{PYPROJECT['tool']['scikit-build']['cmake']['version']}"
    (here.folder / "build.txt").write_text(pinned([*PYPROJECT["build-system"]["requires"], cmake]))
    (here.folder / "run.txt").write_text(pinned(PYPROJECT["project"]["dependencies"]))
    here.pip(*INSTALL, "--build-constraint", "build.txt", "--constraint", "run.txt", sdist)
    return here


@pytest.fixture(scope="module")
def from_git(clone, tmp_path_factory):
    """GCC, the newest Python and a JDK."""
    here = Environment(tmp_path_factory.mktemp("from_git"), NEWEST)
    here.pip(*INSTALL, f"ndbridge[jvm] @ git+{clone.as_uri()}")
    return here


@pytest.fixture(scope="module")
def wheel(sdist, tmp_path_factory):
    """Clang, the newest Python and a JDK."""
    here = Environment(tmp_path_factory.mktemp("wheel"), NEWEST)
    here.pip("wheel", "--no-deps", sdist, CC="clang", CXX="clang++")
    assert here.compilers == ["Clang"]
    (built,) = here.folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    """The oldest Python, and no C++ compiler."""
    here = Environment(tmp_path_factory.mktemp("from_wheel"), OLDEST, without=BUILD_TOOLS)
    here.pip(*INSTALL, f"{wheel}[jvm]")
    return here


@pytest.fixture(scope="module")
def from_wheel_alone(wheel, tmp_path_factory):
    """The newest Python, and neither a C++ compiler nor the JDK that built the wheel's jar."""
    here = Environment(tmp_path_factory.mktemp("alone"), NEWEST, without=f"{BUILD_TOOLS}|{JDK}")
    here.pip(*INSTALL, f"{wheel}[jvm]")
    return here


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    shutil.copy(ROOT / "examples/cat.png", folder)
    command = Path(sys.executable).with_name("ndbridge")
    return (
        json.loads(output_of(sys.executable, *MAIN_JOB, cwd=folder)),
        json.loads(output_of(command, *CLASSIFY, cwd=folder)),
    )


@pytest.mark.parametrize("way", ["from_sdist", "from_git", "from_wheel", "from_wheel_alone"])
def test_the_main_job(request, expected, way):
    here, (results, best) = request.getfixturevalue(way), expected
    libraries = here.libraries
    assert libraries.is_relative_to(here.folder)
    assert here.compilers == ([] if "wheel" in way else ["GNU"])

    assert re.search("cat|tabby", best["predictions"][0]["label"])
    assert json.loads(here.run("ndbridge", *CLASSIFY)) == best
    assert json.loads(here.run("python", *MAIN_JOB)) == results
    assert "classify" in here.run("ndbridge", "--help")
    assert "pyspark[sql]" in here.refusal("python", "-c", "import ndbridge.infer.spark")

    linking = [f"-I{libraries}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lndbridge"]
    here.run("cc", ROOT / "examples/c/predict.c", *linking, "-o", "predict")
    here.run("python", "-m", "zipfile", "-e", "small.ndb", "small")
    printed = here.run("./predict", "small", 1, 0.2, 0.3)
    assert [list(map(float, printed.split()))] == results["onnx"]


@pytest.mark.parametrize("way", ["from_git", "from_wheel"])
def test_java(request, expected, way):
    here = request.getfixturevalue(way)
    here.run("ndbridge", "export", "microsoft/resnet-18", "exported.ndb")
    (here.folder / "Best.java").write_text(
        "public class Best { public static void main(String[] args) throws Exception {"
        "var classifier = org.ndbridge.infer.Classifier.load(args[0]);"
        'for (var each : classifier.classifyImage(java.nio.file.Path.of("cat.png"), 5))'
        "System.out.println(Double.toHexString(each.probability())); }}"
    )
    jar = here.run("ndbridge-java", "--print-jar").strip()
    here.run("javac", "-cp", jar, "Best.java")
    for printed in [
        here.run("java", "-cp", f"{jar}:.", "Best", "exported.ndb"),
        here.run("ndbridge-java", "-cp", ".", "Best", "microsoft/resnet-18"),
    ]:
        shares = [share for _, share, _ in expected[0]["saved"]]
        assert list(map(float.fromhex, printed.split())) == shares


def test_without_a_jdk_the_missing_part_says_how_to_get_it(from_sdist, from_wheel_alone):
    assert "Install a JDK" in from_sdist.refusal("ndbridge-java", "--print-jar")
    assert "Install a JDK" in from_wheel_alone.refusal("ndbridge-java", "Main")


@pytest.mark.parametrize("isa", nd.available_isas())
def test_clang_gives_gcc_s_bits(from_sdist, from_wheel, isa):
    def hashes(here):
        libraries, source = here.libraries, ROOT / "tests/native/processors/print_bits.c"
        linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lndbridge", "-lm"]
        here.run("cc", f"-I{libraries}/include", source, *linking, "-o", "print_bits")
        return here.run("./print_bits", NDBRIDGE_ISA=isa).splitlines()

    gcc, clang = hashes(from_sdist), hashes(from_wheel)
    assert (gcc[0], clang) == (isa, gcc)


def test_what_the_archives_hold(sdist, wheel, clone):
    assert PYPROJECT["project"]["requires-python"] == f">={OLDEST}"
    assert f"-cp{OLDEST.replace('.', '')}-abi3-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    packages = {name.partition("/")[0].partition("-")[0] for name in names}
    assert packages == {"ndbridge", "_ndbridge_commands"}
    assert "ndbridge/_core/table/__init__.pyi" in names
    assert {"py.typed", "LICENSE"} <= {Path(name).name for name in names}
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert held == {"PKG-INFO", *output_of("git", "-C", clone, "ls-files").splitlines()}
