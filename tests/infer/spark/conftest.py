import os
import shutil

import pytest
from PIL import Image
from pyspark.sql import SparkSession

from infer.spark import cluster
from support import ROOT
from support.seeded_models import pixels
from support.tiny_resnets import Transformers


@pytest.fixture(scope="session", autouse=True)
def spark_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in cluster.environment(tmp_path_factory.mktemp("spark")).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def spark(spark_home):
    """A classic session, which serves Connect's clients too."""
    with SparkSession.builder.config(map=cluster.connect_server()).getOrCreate() as session:
        assert session.sparkContext.uiWebUrl is None
        assert session.range(1).count() == 1  # waits for the executors
        cluster.assert_private(*cluster.listeners(os.getpid()))
        yield session
        cluster.assert_private(*cluster.listeners(os.getpid()))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return Transformers().write(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of images, in which the bad ones are named so."""
    folder = tmp_path_factory.mktemp("photos")
    shutil.copy(ROOT / "examples/cat.png", folder / "a cat, 100% é.png")
    shutil.copy(ROOT / "tests/support/data/rocket.jpg", folder)
    for number in range(20):
        Image.fromarray(pixels(30 + number, 60 - number, 3)).save(folder / f"{number}.png")
    (folder / "bad text.jpg").write_text("not a picture")
    (folder / "bad cut.png").write_bytes((folder / "3.png").read_bytes()[:2000])
    return folder
