"""The loops over elements as they lie give the bits of the real ops that they stand for."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndbridge as nd
from support import assert_same

pytestmark = [pytest.mark.every_isa, pytest.mark.parametrize("dtype", ["complex64", "complex128"])]


def sample(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    return nd.asarray((rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype))


def assert_same_parts(actual, expected):
    assert_same(actual.real, np.asarray(expected.real))
    assert_same(actual.imag, np.asarray(expected.imag))


@pytest.mark.parametrize("length", [1, 3, 8, 17, 255, 1000, 16_384, 16_385, 150_001])
def test_a_dot_product_is_the_sum_of_the_products(length, dtype):
    a, b = sample(length, dtype), sample(length, dtype, 1)
    for product in (a @ b, nd.inner(a, b), nd.compile(nd.dot)(a, b), nd.repeat(a, 2)[::2] @ b):
        assert_same_parts(product, nd.sum(a * b))
    assert_same_parts(nd.vdot(a, b), nd.sum(a.conj() * b))
    assert_same_parts(nd.compile(nd.vdot)(a, b), nd.vdot(a, b))
    wanted = np.vdot(np.asarray(a, complex), np.asarray(b, complex))
    assert_allclose(nd.vdot(a, b), wanted, atol=20 * length**0.5 * np.finfo(dtype).eps)


def test_quotients_of_special_values(dtype):
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 0.3, 7, limits.max, np.inf, np.nan])
    parts = np.concatenate([sizes, -sizes]).astype(limits.dtype)
    z = nd.asarray(np.stack(np.meshgrid(parts, parts), -1).view(dtype).ravel())
    for a, b in ((z[:, None], z), (z, z[:, None]), (z, z[::-1].copy())):
        assert_same_parts(a / b, nd.compile(operator.truediv)(a, b))


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_operands_that_broadcast(op, dtype):
    a = sample((3, 50, 21), dtype)
    forms = [
        op,
        lambda a, b: op(b, a),
        lambda a, b: op(a, a) + op(a, b).real,
        lambda a, b: op(a.mT, b.mT),
        lambda a, b: op(a[:, ::2, 1:], b[:, :1, -1:]),
    ]
    for shape in ((3, 50, 21), (1, 1, 21), (3, 1, 21), (3, 50, 1), (1, 1, 1)):
        b = sample(shape, dtype, 1)
        for form in forms:
            wanted = form(np.asarray(a), np.asarray(b))
            assert_allclose(form(a, b), wanted, rtol=8 * np.finfo(dtype).eps, atol=1e-5)
            assert_same_parts(nd.compile(form)(a, b), form(a, b))
    wanted = op(a, a[0, 0])
    getattr(operator, f"i{op.__name__}")(a, a[0, 0])
    assert_same_parts(a, wanted)
