"""A JVM cannot be restarted, so the checks of in_jvm/ run in a pytest of their own for each JDK."""

import sys
from pathlib import Path

import pytest

CHECKS = Path(__file__).with_name("in_jvm")


@pytest.mark.parametrize("selection", ["not hub", pytest.param("hub", marks=pytest.mark.hub)])
def test_checks_pass(processes, jdk, selection):
    options = ["-o", "python_files=check_*.py", "-p", "no:cacheprovider", "-qs", "-m", selection]
    options += ["--basetemp", processes.folder / "checks"]
    process = processes.start(sys.executable, "-m", "pytest", *options, CHECKS, jdk=jdk)
    status, output, errors = processes.finish(process, timeout=1200)
    assert (status, errors) == (0, ""), output[-20_000:] + errors
    assert "warning" not in output.lower(), output[-20_000:]  # -Xcheck:jni prints there
