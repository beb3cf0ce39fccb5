"""`ndbridge.typing`."""

import pytest

import ndbridge as nd


def test_as_dtype_gives_a_supported_dtype():
    assert nd.typing.as_dtype(">f8") is nd.zeros(1).dtype
    with pytest.raises(TypeError, match="float16 is not supported"):
        nd.typing.as_dtype("float16")
