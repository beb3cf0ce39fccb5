"""The Java API's own tests, and its Maven build."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from support import ROOT
from support.jdks import JAR

PROJECT = ROOT / "jvm_bridge/java"


@pytest.fixture(scope="module")
def suite(oldest, tools, tmp_path_factory):
    classpath = [JAR, *tools("junit")]
    sources = PROJECT.glob("src/test/**/*.java")
    return [*classpath, oldest.compile(sources, tmp_path_factory.mktemp("junit"), classpath)]


def test_junit(jdk, suite):
    output = jdk.run(
        "org.junit.platform.console.ConsoleLauncher",
        *("execute", "--select-package=org.ndbridge", "--details=summary", "--fail-if-no-tests"),
        classpath=suite,
    )
    found, passed = (re.search(rf"(\d+) tests {word}", output)[1] for word in ("found", "succ"))
    assert found == passed


def test_maven_builds_the_same_jar(maven, tmp_path):
    """With the native libraries that are installed, so that they are not compiled again."""
    project = shutil.copytree(PROJECT, tmp_path / "java", ignore=shutil.ignore_patterns("target"))
    with zipfile.ZipFile(JAR) as jar:
        files = {name for name in jar.namelist() if not name.endswith("/")}
        jar.extractall(tmp_path / "natives", [name for name in files if "/native/" in name])
    (core,) = tmp_path.glob("natives/**/libndbridge-*.so")
    generator = [sys.executable, "-B", ROOT / "tools/generate/java.py"]
    subprocess.run(
        [*generator, core, project / "src/main/templates", tmp_path / "generated"], check=True
    )
    options = [f"-Dndbridge.{name}={tmp_path / name}" for name in ("natives", "generated")]
    options += ["-Dexec.skip", "-Dtest=ScopeTest"]
    assert re.search(r"Tests run: [1-9]", maven(project / "pom.xml", "package", *options))

    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with zipfile.ZipFile(project / f"target/ndbridge-{version}.jar") as built:
        assert files <= set(built.namelist())
