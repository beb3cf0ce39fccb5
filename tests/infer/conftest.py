import pytest

from support.tiny_resnets import Transformers


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a small ResNet, which takes images of 32 x 32. Tests leave it unchanged."""
    return Transformers().write(tmp_path_factory.mktemp("tiny"))
