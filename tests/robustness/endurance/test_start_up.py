"""The commands show no traceback when their start is interrupted or their settings are bad."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ndbridge as nd
from support.jdks import JDKS

needs_java = pytest.mark.skipif(not JDKS, reason="there is no JDK 17 or later")

# Sends the signal as a function starts, inside code that would turn an exception into another.
_STRIKE = """
import os, sys, time

def watch(frame, event, _):
    if event == "call" and f"{{frame.f_globals.get('__name__')}}.{{frame.f_code.co_name}}" == {!r}:
        sys.setprofile(None)
        try:
            os.kill(os.getpid(), {})
            time.sleep(0.3)
        except KeyboardInterrupt:
            raise ImportError("initialization failed") from None

sys.setprofile(watch)
"""


@pytest.fixture
def run(tmp_path):
    def finished(command, *arguments, on_ctrl_c=signal.SIG_DFL, **variables):
        # The JVM announces its option variables on stderr.
        inherited = {name: value for name, value in os.environ.items() if "JAVA_" not in name}
        ours = {"PYTHONPATH": tmp_path} | ({"JAVA_HOME": JDKS[0].home} if JDKS else {})
        result = subprocess.run(
            [Path(sys.executable).with_name(command), *arguments],
            capture_output=True,
            text=True,
            timeout=120,
            cwd=tmp_path,
            env=inherited | ours | variables,
            preexec_fn=lambda: signal.signal(signal.SIGINT, on_ctrl_c),
        )
        return result.returncode, result.stdout, result.stderr

    return finished


@pytest.fixture
def strike(tmp_path):
    def at(function, number=signal.SIGINT):
        (tmp_path / "sitecustomize.py").write_text(_STRIKE.format(function, int(number)))

    return at


@pytest.mark.parametrize("command", ["ndbridge", "ndbridge-java"])
@pytest.mark.parametrize("name", ["NDBRIDGE_NUM_THREADS", "NDBRIDGE_ISA"])
def test_a_bad_variable_is_one_line(run, command, name):
    status, output, errors = run(command, "--help", **{name: "many"})
    (line,) = errors.splitlines()
    assert (status, output) == (1, "")
    assert line.startswith(f"error: {name} ")
    assert "'many'" in line


def test_bad_java_options_are_named(run):
    message = "error: cannot read JDK_JAVA_OPTIONS: no closing quotation\n"
    assert run("ndbridge-java", "Main", JDK_JAVA_OPTIONS="-Da='b") == (1, "", message)


@pytest.mark.parametrize(
    ("words", "module"),
    [
        ("ndbridge info", "numpy"),
        ("ndbridge info", "typer"),
        ("ndbridge classify . --model some/name", "huggingface_hub"),
        ("ndbridge-java Main", "numpy"),
        ("ndbridge-java Main", "jpype"),
    ],
)
def test_ctrl_c_during_an_import(run, strike, tmp_path, words, module):
    (tmp_path / "a.png").touch()
    strike(f"{module}.<module>")
    status, output, errors = run(*words.split(), HF_HUB_OFFLINE="1")
    assert (status, output, errors.strip()) == (130, "", "")


@needs_java
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "function", ["jpype._core.initializeResources", "ndbridge.jvm._start.join"]
)
def test_a_signal_while_the_jvm_starts(run, strike, function, number):
    strike(function, number)
    assert run("ndbridge-java", "Main") == (128 + number, "", "")


def test_a_background_job_still_ignores_ctrl_c(run, strike):
    strike("numpy.<module>")
    result = run("ndbridge", "--version", on_ctrl_c=signal.SIG_IGN)
    assert result == (0, f"ndbridge {nd.__version__}\n", "")


@needs_java
def test_the_launcher_shows_both_versions(run):
    status, output, errors = run("ndbridge-java", "--version")
    assert (status, errors) == (0, "")
    assert output.startswith(f"ndbridge {nd.__version__}\nJava {JDKS[0].version}")
