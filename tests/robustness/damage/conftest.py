import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.jdks import JAR, JDKS, QUICK_START, joined

HERE = Path(__file__).parent
# The cap is on addresses, of which the JVM, malloc and thread pools would reserve more than use.
SMALL_JVM = ["-Xmx256m", "-XX:CompressedClassSpaceSize=64m", "-XX:+UseSerialGC", QUICK_START]
FEW_THREADS = dict.fromkeys(
    ["MALLOC_ARENA_MAX", "OPENBLAS_NUM_THREADS", "NDBRIDGE_NUM_THREADS"], "2"
)


def _within_2_gb(*command):
    def outcomes(paths):
        capped = ["prlimit", f"--as={2 * 10**9}", *command, *paths]
        result = subprocess.run(
            capped, capture_output=True, text=True, env=os.environ | FEW_THREADS
        )
        print(result.stdout)  # `pytest -s` shows the times
        assert result.returncode == 0, result.stdout + result.stderr
        lines = [line.split("\t", 2) for line in result.stdout.split("\n")[:-1]]
        assert [name for name, _, _ in lines] == [path.name for path in paths]
        return {name: outcome for name, _, outcome in lines}

    return outcomes


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    """The command that runs a program of this folder."""
    if not JDKS:
        pytest.skip("there is no JDK 17 or later")
    classes = JDKS[0].compile(HERE.glob("*.java"), tmp_path_factory.mktemp("classes"))
    options = [*SMALL_JVM, "--enable-native-access=ALL-UNNAMED", "-cp", joined([JAR, classes])]
    return [JDKS[0].home / "bin/java", *options]


@pytest.fixture(scope="session")
def open_in_python():
    """Gives "opened" or the message of the refusal, by file name. Any other failure is raised."""
    return _within_2_gb(sys.executable, HERE / "open_each.py")


@pytest.fixture(scope="session")
def open_in_java(java):
    return _within_2_gb(*java, "OpenEach")


@pytest.fixture(params=["python", "java"])
def open_each(request):
    return request.getfixturevalue(f"open_in_{request.param}")
