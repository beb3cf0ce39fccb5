"""The examples for the JVM's languages, and those in the manual."""

import re
import shutil

import pytest

from ndbridge.infer import Classifier
from support import ROOT, run_python
from support.jdks import JAR, QUICK_START

EXAMPLES = ROOT / "examples"
# What each language's example prints.
PRECISION = "NDArray([1.1, 2.1], dtype=float32)\n[0.1, 0.2]\n"


def test_java(oldest):
    assert oldest.run(EXAMPLES / "java/Precision.java") == PRECISION


def test_java_classifies(oldest, tiny_model):
    output = oldest.run(EXAMPLES / "java/ClassifyImages.java", tiny_model, EXAMPLES / "cat.png")
    best = Classifier(tiny_model).classify_image(EXAMPLES / "cat.png", 3)
    assert output.splitlines()[1:] == [f"{each.probability:7.1%}  {each.label}" for each in best]


@pytest.mark.parametrize("name", ["portfolio", "monte_carlo", "implied_volatility", "kalman"])
def test_one_file_gives_pythons_bits_at_three_sizes(name, oldest, tmp_path, monkeypatch):
    def numbers(printed):
        return [list(map(float, re.findall(r"-?\d\S*", line))) for line in printed.splitlines()]

    monkeypatch.chdir(tmp_path)
    eager = numbers(run_python((EXAMPLES / f"any_size/{name}.py").read_text()).stdout)
    program = EXAMPLES / f"any_size/{name.title().replace('_', '')}.java"
    assert numbers(oldest.run(program)) == eager
    assert len(eager) == 3
    assert min(map(len, eager)) >= 3


def test_scala(oldest, tools, tmp_path):
    script, classpath = EXAMPLES / "scala/Precision.scala", [JAR, *tools("scala-lang"), tmp_path]
    compiler = [QUICK_START, "scala.tools.nsc.Main", "-usejavacp", "-d", tmp_path]
    oldest.run(*compiler, script, classpath=classpath)
    assert oldest.run("Precision", classpath=classpath) == PRECISION


def test_clojure(oldest, tools):
    script, classpath = EXAMPLES / "clojure/precision.clj", [JAR, *tools("clojure")]
    assert oldest.run("clojure.main", script, classpath=classpath) == PRECISION


def test_the_manual(oldest, tiny_model, tmp_path, monkeypatch):
    """Its Python blocks run first, and then each Java block, with assertions on."""
    page = (ROOT / "docs/java.md").read_text()
    python, java = (re.findall(rf"(?s)```{name}\n(.*?)```", page) for name in ("python", "java"))
    monkeypatch.chdir(tmp_path)
    shutil.copy(tiny_model, "resnet50.ndb")
    shutil.copy(EXAMPLES / "cat.png", "cat.png")
    run_python("".join(python))
    imports = re.compile(r"(?m)^import .*$")
    (tmp_path / "Manual.java").write_text(
        "\n".join(imports.findall("".join(java)))
        + "class Manual { public static void main(String[] args) throws Exception {"
        + "".join(f"{{\n{imports.sub('', block)}}}" for block in java)
        + "}}"
    )
    assert "Prediction[label=" in oldest.run("-ea", "Manual.java")
