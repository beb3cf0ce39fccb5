"""Where eigenvalues or singular values repeat, a gradient is right or refused."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import linalg
from support import assert_same_bits
from support.central_differences import assert_matches_differences, weighted_sum

RNG = np.random.default_rng(0)
Q = np.linalg.qr(RNG.normal(size=(4, 4)))[0]
DISTINCT, REPEATED, RANK_TWO = (Q * w @ Q.T for w in ([1, 2, 3, 5], [2, 2, 3, 5], [0, 0, 3, 5]))
LOW_RANK = RNG.normal(size=(6, 2)) @ RNG.normal(size=(2, 4))


def eigh(a):
    return linalg.eigh((a + a.T) / 2)


def eigvalsh(a):
    return linalg.eigvalsh((a + a.T) / 2)


def applied(function):
    def of_matrix(a):
        w, v = eigh(a)
        return v * function(w) @ v.T

    return of_matrix


def truncated(rank):
    def of_matrix(a):
        u, s, vh = linalg.svd(a, full_matrices=False)
        return u[:, :rank] * s[:rank] @ vh[:rank]

    return of_matrix


def projector(a):
    v = eigh(a).eigenvectors[:, :2]
    return v @ v.T


def slope_of(function):
    return nd.grad(lambda a: function(a).sum())


REFUSED = {
    "a root": (applied(nd.sqrt), np.eye(4)),
    # Every gradient that reaches the decomposition is zero.
    "one element of a logarithm": (lambda a: applied(nd.log)(a)[0, 1], np.eye(4)),
    "a repeat up to rounding": (applied(nd.exp), REPEATED),
    "zeros up to rounding": (applied(nd.exp), RANK_TWO),
    "one vector of several": (lambda a: eigh(a).eigenvectors[:, 0], REPEATED),
    "a reconstruction": (truncated(4), np.eye(4)),
    "a singular value of zero": (truncated(2), np.diag([1.0, 0, 0])[:, :2]),
    "a second derivative": (slope_of(lambda a: nd.exp(eigvalsh(a))), REPEATED),
    "one at zero": (slope_of(lambda a: eigvalsh(a) ** 2), np.zeros((3, 3))),
    "one of singular values": (slope_of(lambda a: linalg.svdvals(a) ** 3), np.eye(3)),
}
RIGHT = {
    "distinct values": (applied(nd.sqrt), DISTINCT),
    "a vector of its own": (lambda a: eigh(a).eigenvectors[:, -1] * eigh(a)[0][-1], REPEATED),
    "a subspace": (projector, REPEATED),
    "a null space": (projector, RANK_TWO),
    "a positive part": (applied(lambda w: nd.maximum(w, 0)), REPEATED - 2.5 * np.eye(4)),
    "a truncation": (truncated(2), LOW_RANK),
    "one with exact zeros": (truncated(1), np.diag([2.0, 0, 0, 0])[:, :3]),
    "a square reconstruction": (truncated(3), np.diag([2.0, 1, 0])),
    "the largest value, twice": (slope_of(lambda a: eigvalsh(a)[-1] ** 2), REPEATED),
    "the spectral norm, twice": (slope_of(lambda a: linalg.norm(a, 2) ** 2), LOW_RANK),
    "the nuclear norm, twice": (slope_of(lambda a: linalg.norm(a, "nuc")), REPEATED),
}


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_refused(name, dtype):
    function, a = REFUSED[name]
    gradient, a = nd.grad(lambda x: weighted_sum(function(x))), nd.asarray(a.astype(dtype))
    for each in (gradient, nd.compile(gradient)):
        with pytest.raises(ValueError, match="repeated"):
            each(a)
    with pytest.raises(ValueError, match="repeated"):
        nd.vmap(gradient)(a[None])


@pytest.mark.parametrize("name", RIGHT)
def test_right(name):
    function, a = RIGHT[name]

    def loss(x):
        return weighted_sum(function(x))

    assert_matches_differences(loss, [a])
    assert_same_bits(nd.compile(nd.grad(loss))(a), nd.grad(loss)(a))
