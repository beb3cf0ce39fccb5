import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from ndbridge.infer import Classifier
from support import FLOATS
from support.jdks import JAR, JDKS, QUICK_START
from support.tiny_resnets import Transformers

HERE = Path(__file__).parent


@pytest.fixture(scope="session", autouse=True)
def oldest():
    if not JDKS:
        pytest.skip("there is no JDK 17 or later")
    assert JAR.is_file(), "ndbridge was built without a JDK; install it again"
    return JDKS[0]


@pytest.fixture(scope="session", params=JDKS, ids=str)
def jdk(request):
    return request.param


@pytest.fixture(scope="session")
def programs(oldest, tmp_path_factory):
    """The class path of the jar and of the programs in this folder."""
    classes = tmp_path_factory.mktemp("programs")
    return [JAR, oldest.compile(HERE.glob("programs/*.java"), classes)]


@pytest.fixture(scope="session")
def maven():
    if not shutil.which("mvn"):
        pytest.skip("Maven is not installed")

    def run(pom, *arguments):
        command = ["mvn", "--batch-mode", "--file", pom, *arguments]
        options = {"MAVEN_OPTS": f"{os.getenv('MAVEN_OPTS', '')} {QUICK_START}"}
        result = subprocess.run(
            command, capture_output=True, text=True, timeout=900, env=os.environ | options
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def tools(maven, tmp_path_factory):
    """The jars of JUnit, Scala or Clojure, by a word in their paths."""
    listing = tmp_path_factory.mktemp("tools") / "classpath"
    maven(HERE / "pom.xml", "dependency:build-classpath", f"-Dmdep.outputFile={listing}")
    return lambda word: [jar for jar in listing.read_text().split(":") if word in jar]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A small ResNet, saved in both dtypes."""
    folder = tmp_path_factory.mktemp("tiny")
    Classifier(Transformers().write(folder)).save(folder / "tiny.ndb", dtype=FLOATS)
    return folder / "tiny.ndb"


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    """The variables that give C and Java a decimal comma, or none if glibc lacks the sources."""
    folder = tmp_path_factory.mktemp("locales")
    command = ["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"]
    built = subprocess.run(command, capture_output=True).returncode == 0
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"} if built else {}


@pytest.fixture
def evaluate(oldest, programs, german, tmp_path):
    """Evaluates Java expressions once for each set of named arrays, in a German locale.

    Each result is an array, or the text of an exception. `setup` is a Java statement.
    """

    def run(expressions, variable_sets, *, setup="", jdk=oldest):
        arrays = {
            f"{number}.{name}": array
            for number, variables in enumerate(variable_sets)
            for name, array in variables.items()
        }
        np.savez(tmp_path / "inputs.npz", **arrays)
        declarations = [f'NDArray {name} = get("{name}");' for name in variable_sets[0]]
        calls = [f"record(() -> {expression});" for expression in expressions]
        source = tmp_path / "Cases.java"
        source.write_text(
            "import java.nio.file.*; import java.util.*;"
            "import org.ndbridge.*; import org.ndbridge.infer.*;"
            "public class Cases extends Evaluator {"
            "public static void main(String[] unused) throws Exception {"
            f"new Cases().run({len(variable_sets)}); }}"
            "void evaluate() throws Exception {\n" + "\n".join([*declarations, setup, *calls, "}}"])
        )
        classpath = [*programs, oldest.compile([source], tmp_path / "classes", programs)]
        jdk.run(QUICK_START, "Cases", classpath=classpath, cwd=tmp_path, **german)
        with np.load(tmp_path / "results.npz") as saved:
            results = iter([_result(name, array) for name, array in saved.items()])
        return [{each: next(results) for each in expressions} for _ in variable_sets]

    return run


def _result(name, array):
    return array.tobytes().decode() if name.startswith("text") else array
