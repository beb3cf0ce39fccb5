"""dtypes, constants and the standard's ways of asking about them."""

import itertools
import math

import numpy as np
import pytest

import ndbridge as nd
from support import DTYPES, FLOATS, INTEGERS

KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]


def test_constants():
    assert (nd.e, nd.pi, nd.inf, nd.newaxis) == (math.e, math.pi, math.inf, None)
    assert math.isnan(nd.nan)
    signed, unsigned = (
        (nd.int8, nd.int16, nd.int32, nd.int64),
        (nd.uint8, nd.uint16, nd.uint32, nd.uint64),
    )
    assert [
        nd.zeros(1, dtype).dtype for dtype in (nd.bool, *signed, *unsigned, nd.float32, nd.float64)
    ] == DTYPES


def test_result_type_is_the_dtype_that_arithmetic_gives():
    for left, right in itertools.product(DTYPES, repeat=2):
        x, y = nd.ones(1, left), nd.ones(1, right)
        assert nd.result_type(x, right) == (x * y).dtype == np.result_type(left, right)
        assert nd.can_cast(x, right) is np.can_cast(left, right)
    for dtype, number in itertools.product(
        DTYPES, [True, 1, 1.5, nd.Float32(1), nd.Float64(1), np.int16(1)]
    ):
        assert nd.result_type(dtype, number) == (nd.ones(1, dtype) * number).dtype


def test_isdtype():
    for dtype, kind in itertools.product(DTYPES, [*KINDS, nd.int8, ("bool", nd.float32)]):
        assert nd.isdtype(np.dtype(dtype), kind) is np.isdtype(np.dtype(dtype), kind)
    with pytest.raises(ValueError, match="not a kind"):
        nd.isdtype(nd.float32, "float")


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_limits_are_python_numbers(dtype):
    ours, theirs, kind = (
        (nd.finfo, np.finfo, float) if dtype in FLOATS else (nd.iinfo, np.iinfo, int)
    )
    info = ours(nd.ones(1, dtype))
    assert info == ours(dtype)
    assert vars(info) == {name: getattr(theirs(dtype), name) for name in vars(info)}
    assert type(info.max) is kind


def test_inspection():
    x = nd.asarray(2.5)
    assert x.__array_namespace__(api_version=nd.__array_api_version__) is nd
    with pytest.raises(ValueError, match=r"follows 2024\.12"):
        x.__array_namespace__(api_version="1999.01")
    info = nd.__array_namespace_info__()
    assert info.default_device() == x.device
    assert x.device in info.devices() == nd.devices()
    assert x.to_device(x.device) is x
    assert complex(x) == 2.5
    assert list(info.dtypes()) == [*DTYPES, "complex64", "complex128"]
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", *FLOATS]
    assert info.default_dtypes()["real floating"] == x.dtype
    assert info.default_dtypes()["indexing"] == nd.argmax(x).dtype
    most = info.capabilities()["max dimensions"]
    assert nd.ones((1,) * most).ndim == most
    with pytest.raises(ValueError, match=str(most)):
        nd.ones((1,) * (most + 1))
