import subprocess
from pathlib import Path

import pytest

from ndbridge.infer import Classifier
from support import FLOATS
from support.jdks import JAR, JDKS
from support.tiny_resnets import Transformers

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A small ResNet, saved in both dtypes."""
    folder = tmp_path_factory.mktemp("tiny")
    Classifier(Transformers().write(folder)).save(folder / "tiny.ndb", dtype=FLOATS)
    return str(folder / "tiny.ndb")


@pytest.fixture(scope="session")
def failing_allocator(tmp_path_factory):
    library = tmp_path_factory.mktemp("allocator") / "failing_allocator.so"
    command = ["cc", "-O1", "-shared", "-fPIC", HERE / "failing_allocator.c", "-o", library]
    subprocess.run(command, check=True)
    return str(library)


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    """Runs one of the programs in this folder, and gives its output."""
    if not JDKS:
        pytest.skip("there is no JDK 17 or later")
    classes = JDKS[0].compile(HERE.glob("programs/*.java"), tmp_path_factory.mktemp("programs"))
    return lambda *arguments, **settings: JDKS[0].run(
        *arguments, classpath=[JAR, classes], **settings
    )
