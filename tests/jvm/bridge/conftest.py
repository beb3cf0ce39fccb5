import os
import signal
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from support.jdks import JDKS

HERE = Path(__file__).parent


@pytest.fixture(scope="session", autouse=True)
def oldest():
    if not JDKS:
        pytest.skip("there is no JDK 17 or later")
    return JDKS[0]


@pytest.fixture(scope="session", params=JDKS, ids=str)
def jdk(request):
    return request.param


@pytest.fixture(scope="session")
def classes(oldest, tmp_path_factory):
    return oldest.compile(HERE.glob("programs/*.java"), tmp_path_factory.mktemp("classes"))


class Processes:
    """Starts Python and the launcher, with output piped and therefore buffered."""

    launcher = Path(sysconfig.get_path("scripts"), "ndbridge-java")

    def __init__(self, classes, folder):
        self.classes = classes
        self.folder = folder
        self.started = []

    def start(self, *command, jdk=None, **variables):
        # The JVM announces its option variables on stderr.
        inherited = {name: value for name, value in os.environ.items() if "JAVA_" not in name}
        inherited.pop("PYTHONUNBUFFERED", None)
        ours = {"JAVA_HOME": (jdk or JDKS[0]).home, "PROBE_CLASSES": self.classes}
        process = subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=self.folder,
            env=inherited | ours | variables,
            preexec_fn=_allow_interrupts,
        )
        self.started.append(process)
        return process

    def python(self, code, **settings):
        return self.start(sys.executable, "-c", textwrap.dedent(code), **settings)

    def bridged(self, code, **settings):
        """Runs code once `jvm.start` has been called and `Probe` is at hand."""
        return self.python(_PRELUDE + textwrap.dedent(code), **settings)

    def launch(self, *arguments, **settings):
        return self.start(self.launcher, *arguments, **settings)

    @staticmethod
    def finish(process, timeout=120):
        output, errors = process.communicate(timeout=timeout)
        return process.returncode, output, errors


_PRELUDE = """
import os, sys, time
import jpype, numpy as np, ndbridge as nd
from ndbridge import jvm
jvm.start(classpath=os.environ["PROBE_CLASSES"], options=["-XX:TieredStopAtLevel=1"])
Probe = jpype.JClass("Probe")
"""


def _allow_interrupts():
    """A shell's background job ignores SIGINT, and its children would too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def processes(classes, tmp_path):
    runner = Processes(classes, tmp_path)
    yield runner
    for process in runner.started:
        with process:
            process.kill()
