"""NumPy's functions in a trace give NumPy's own results, by ndbridge's ops."""

import re
import threading
import warnings

import numpy as np
import pytest
import scipy.special
from numpy.testing.overrides import (
    get_overridable_numpy_array_functions,
    get_overridable_numpy_ufuncs,
)

import ndbridge as nd
from ndbridge._interop import numpy_dispatch
from ndbridge.infer import DataDesc, Predictor

_draws = np.random.default_rng(0)
_square = _draws.normal(size=(4, 4))
OPERANDS = {
    "v": _draws.normal(size=6),
    "w": _draws.uniform(0.1, 0.9, 6),
    "m": _draws.normal(size=(6, 4)),
    "t": _draws.normal(size=(2, 3, 4)),
    "a": _square,
    "s": _square @ _square.T + np.eye(4),
    "k": np.array([3, 0, 2, 2, 1, 3]),
    "gaps": np.where(_draws.random((6, 4)) < 0.2, np.nan, _draws.normal(size=(6, 4))),
}
# `{x y}` makes a call for each word.
CALLS = """
np.{sum prod mean std var max min amax amin ptp median any all count_nonzero}(m)
np.{sum prod mean std var max min argmax argmin median any all}(a=m, axis=1, keepdims=True)
np.{sum prod mean std var cumsum cumprod}(m, 0, np.float32)
np.{sum prod mean}(m, axis=0, where=m > -1)
np.{sum prod max min}(m, 1, where=m > 0, initial=0.5)
np.max(m[:0], axis=0, initial=-3)
np.{any all}(m > 0, axis=1, where=m < 1)
np.{std var nanstd nanvar}(m, axis=0, ddof=1)
np.std(m, correction=1)
np.{nansum nanmean nanmax nanmin nanstd nanvar}(gaps, 0)
np.nanmean(gaps, dtype=np.float32)
np.{cumulative_sum cumulative_prod}(m, axis=1, include_initial=True)
np.average(m, 0, w)
np.{quantile percentile}(m, [0.1, 0.7], 0, None, False, "nearest")
np.cov(m, rowvar=False, ddof=0)
np.corrcoef(v, w)
np.histogram(v, bins=3, range=(-2, 2), weights=w)
np.bincount(k, w, minlength=6)
np.interp(v, np.sort(w), v, left=0)
np.{sort argsort}(m, 0, kind="stable")
np.searchsorted(np.sort(v), w, "right")
np.isin(k, [2, 3], assume_unique=False, invert=True)
np.unique(k, return_counts=True)
np.sort(np.unique_values(k))
np.{unique_all unique_counts unique_inverse}(k)
np.clip(m, -0.5, 0.5)
np.clip(m, a_min=None, a_max=0.5)
np.clip(m, min=0)
np.{round around}(m, 1)
np.nan_to_num(gaps, nan=2)
np.{isclose}(v, w, atol=0.5)
np.{isposinf isneginf fix real imag copy ravel transpose squeeze fliplr flipud flip ediff1d}(m)
np.{tril triu diag diagonal trace}(a, 1)
np.where(v > 0, v, 0)
np.{where nonzero flatnonzero argwhere}(m > 0)
np.take(m, k, axis=0)
np.take_along_axis(m, np.argsort(m, axis=1), axis=1)
np.unravel_index(k, (2, 2))
np.reshape(t, (4, -1))
np.reshape(t, (4, -1), order="F")
np.ravel(t, "F")
np.{transpose permute_dims}(t, (1, 0, 2))
np.{swapaxes moveaxis}(t, 0, 2)
np.matrix_transpose(t)
np.expand_dims(m, (0, 2))
np.{atleast_1d atleast_2d broadcast_arrays meshgrid}(v, w)
np.meshgrid(v, w, indexing="ij")
np.broadcast_to(v, (2, 6))
np.{concatenate stack hstack vstack column_stack}([m, np.ones((6, 4))])
np.concatenate((m, m), axis=1, dtype=np.float32)
np.append(m, v)
np.{split array_split hsplit vsplit}(m, 2)
np.unstack(m, axis=1)
np.{tile repeat roll}(m, 2)
np.pad(m, ((1, 0), (0, 2)), constant_values=3)
np.pad(v, 2, mode="reflect")
np.diff(m, axis=0, prepend=0)
np.astype(m, np.float32)
np.{zeros_like ones_like}(k, dtype=float, order="C")
np.empty_like(m, shape=(0, 2))
np.full_like(m, 2.5, shape=(3,))
np.{linspace logspace}(w[0], w[1], 5, endpoint=False)
np.diag_indices_from(a)
np.{dot outer}(v, w)
np.tensordot(m, t, axes=([1], [2]))
np.einsum("ij,kj->ik", m, a, optimize=True)
np.cross(m[:, :3], m[:, 1:])
np.linalg.multi_dot([m, a, s])
np.linalg.{norm vector_norm matrix_norm trace diagonal matrix_transpose}(a)
np.linalg.norm(m, 1, axis=0, keepdims=True)
np.linalg.{outer vecdot matmul}(v, w)
np.linalg.cross(v[:3], w[:3])
np.linalg.tensordot(a, s, axes=1)
np.{add multiply maximum minimum logaddexp}.reduce(m)
np.{logical_and logical_or}.reduce(m > 0, axis=1, keepdims=True)
np.add.reduce(m, axis=None, where=m > 0, initial=1)
np.{add multiply maximum minimum}.accumulate(m)
np.{angle iscomplex isreal real imag}(v + 1j * (v > 0))
np.{sinc i0 unwrap vander diagflat trapezoid gradient}(v * 3)
np.gradient(m, np.cumsum(w), 2.0, edge_order=2)
np.trapezoid(m, x=np.cumsum(w), axis=0)
np.{convolve correlate}(v, w[:3], mode="same")
np.{inner vdot kron polyval}(v, w)
np.polyfit(w, v, deg=2, w=w, cov=True)
np.{nanargmax nanargmin nancumsum nancumprod nanprod nanmedian}(gaps, axis=0)
np.{nanquantile nanpercentile}(gaps, q=0.3, axis=0, keepdims=True)
np.{partition argpartition}(v, kth=2)[2]
np.lexsort((v, k))
np.diff(k.astype(np.uint8), prepend=0)
np.rint(k)
(np.einsum("ii", a), np.einsum("ii->i", a), np.einsum("ij->j", m), np.einsum("ji", m))
np.digitize(v, np.sort(w), right=True)
np.select([v > 1, v < 0], [w, v], default=2)
np.delete(m, 1, axis=0)
np.insert(m, 1, 9, axis=1)
np.dstack([m, m])
np.rot90(m, 3)
np.geomspace(w[0], w[1], 4)
np.tri(3, like=v) * v[0]
np.{tril_indices_from triu_indices_from}(m, k=1)
m[np.ix_(v > 0, k)]
np.extract(m > 0, m)
np.lib.stride_tricks.sliding_window_view(m, 2, axis=0)
np.fft.{fft ifft rfft irfft hfft ihfft}(m, 5, 0, "ortho")
np.fft.{fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn fftshift ifftshift}(t)
np.fft.fftn(a=t, s=(5, 2), axes=(2, 0), norm=None)
np.linalg.{cholesky inv det slogdet eigvalsh svdvals cond pinv qr}(s)
np.linalg.cholesky(s, upper=True)
np.linalg.{solve lstsq}(a, v[:4])
np.linalg.lstsq(m, v, rcond=None)
np.linalg.qr(m, mode="r")
np.linalg.svd(m, compute_uv=False)
[np.abs(x) for x in np.linalg.{svd eigh}(s)]
np.sort(np.abs(np.linalg.eigvals(a)))
np.sort(np.abs(np.linalg.eig(a).eigenvectors), axis=None)
np.linalg.matrix_power(a, n=-3)
np.linalg.matrix_rank(m, tol=1.5)
np.{subtract minimum}.outer(m, v)
np.exp(k, dtype=np.float32)
np.divide(v, w, out=np.zeros_like(v), where=v > 0)
np.sum(m, axis=1, out=np.empty_like(v))
(y := v.copy(), np.add.at(y, k, w), np.subtract.at(y, [0, 0], 1))[0]
(y := a.copy(), np.fill_diagonal(y, v[:4]), np.copyto(y, 9, where=a > 1))[0]
np.arange(6.0) * v + np.ones((4, 6)) @ w[:, None]
np.{eye identity ones zeros arange}(3, like=v) * v[0]
np.full(3, 1.5, like=v)
"""
# They give a Python bool.
NOT_FOR_TRACED_VALUES = {"numpy.allclose", "numpy.array_equal"}


def expanded(line):
    choice = re.search(r"\{(.*?)\}", line)
    return [line.replace(choice[0], word) for word in choice[1].split()] if choice else [line]


EXPRESSIONS = [each for line in CALLS.strip().splitlines() for each in expanded(line)]


def assert_alike(found, expected):
    if isinstance(expected, list | tuple):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
        return
    assert isinstance(found, nd.NDArray)
    tolerance = 1e-5 if expected.dtype in (np.float32, np.complex64) else 1e-11
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_call_gives_what_numpy_does(expression):
    function = eval(f"lambda {', '.join(OPERANDS)}: {expression}", {"np": np, "scipy": scipy})
    assert_alike(nd.compile(function)(**OPERANDS), function(**OPERANDS))


def has_counterpart(function):
    try:
        return bool(numpy_dispatch._counterpart(*numpy_dispatch.origin_of(function)))
    except NotImplementedError:
        return False


def test_every_function_that_dispatches_has_a_call_above():
    """One that only shares a name with NumPy's would otherwise be taken for it."""
    text = " ".join(EXPRESSIONS).replace("np.", "numpy.")
    untried = {
        name
        for function in get_overridable_numpy_array_functions()
        if has_counterpart(function) and hasattr(function, "_implementation")
        if f"{(name := '.'.join(numpy_dispatch.origin_of(function)))}(" not in text
    }
    assert untried - {"numpy.result_type", "numpy.can_cast"} == NOT_FOR_TRACED_VALUES


UFUNCS = {
    f"{module.__name__}.{name}": value
    for module in (np, scipy.special)
    for name, value in vars(module).items()
    if isinstance(value, np.ufunc) and has_counterpart(value)
}


@pytest.mark.parametrize("name", UFUNCS)
def test_a_ufunc_gives_what_numpy_does(name):
    ufunc, w = UFUNCS[name], OPERANDS["w"]
    takes_floats = any("d" in types.partition("-")[0] for types in ufunc.types)
    operands = [np.roll(w if takes_floats else OPERANDS["k"], at) for at in range(ufunc.nin)]
    if ufunc.signature:
        operands = [OPERANDS["a"], OPERANDS["s"]]
    with np.errstate(all="ignore"):
        assert_alike(nd.compile(lambda *given: ufunc(*given))(*operands), ufunc(*operands))


def test_nearly_every_ufunc_of_numpy_dispatches():
    public = {each for each in get_overridable_numpy_ufuncs() if hasattr(np, each.__name__)}
    assert len([each for each in public if has_counterpart(each)]) > 0.8 * len(public)


@pytest.mark.parametrize("view", [np.real, np.imag, lambda z: np.einsum("ii->i", z)])
def test_a_write_to_one_of_numpys_views_is_not_lost(view):
    def function(z):
        z = z * 1j
        view(z)[0] = 0
        return z

    with pytest.raises((nd.TraceError, ValueError), match=r"view shares|read-only"):
        nd.compile(function)(OPERANDS["a"])


def test_outside_a_trace_numpy_does_the_work():
    x = nd.asarray(OPERANDS["w"])
    seen = []
    elsewhere = threading.Thread(target=lambda: seen.append(np.exp(x)))
    nd.grad(lambda y: (elsewhere.start(), elsewhere.join(), np.sum(y))[2])(x)
    for result in (np.exp(x), np.cumsum(x), scipy.special.erf(x), *seen):
        assert type(result) is np.ndarray
    assert np.exp(x).tobytes() == np.exp(OPERANDS["w"]).tobytes()


def test_what_needs_no_traced_value_may_still_be_numpys():
    known = nd.asarray([3, 1, 2, 1])

    def function(x):
        return x * np.setdiff1d(known, [1]).sum() + np.pad(known, 1, mode="maximum")[0]

    assert nd.compile(function)(nd.ones(1)).tolist() == [8]


def test_a_function_that_runs_uncompiled_has_the_bits_of_a_trace(rng):
    calls, x = [], rng.normal(size=1000)

    @nd.compile
    def counting(x):
        calls.append(1)
        return np.sum(np.exp(x)), np.tan(x)

    with warnings.catch_warnings(action="ignore", category=nd.TraceWarning):
        for _ in range(12):
            total, tangents = counting(x)
            assert total == nd.sum(nd.exp(x))
            assert nd.array_equal(tangents, nd.tan(x))


def test_among_float_arguments_the_result_is_numpys_own(rng):
    def discounted(x, rate, years):
        return x * np.exp(-rate * years) * np.sqrt(years) + np.clip(rate, 0, 0.5)

    compiled, x = nd.compile(discounted), nd.ones(2)
    for rate, years in rng.random((50, 2)).tolist():
        assert compiled(x, rate, years).tolist() == discounted(x, rate, years).tolist()


@pytest.mark.parametrize("wrap", [lambda f: f, nd.compile])
def test_gradients_pass_through_numpy(wrap):
    v = OPERANDS["v"]

    def loss(x, scale):
        return np.sum(np.where(x > 0, np.sin(x), x**2)) * np.exp(scale)

    of_x, of_scale = wrap(nd.grad(loss, (0, 1)))(v, 0.3)
    np.testing.assert_allclose(of_x, np.where(v > 0, np.cos(v), 2 * v) * np.exp(0.3), rtol=1e-14)
    np.testing.assert_allclose(of_scale, loss(v, 0.3), rtol=1e-14)


def test_loops_and_maps_take_numpy_calls():
    m = OPERANDS["m"]
    np.testing.assert_allclose(nd.vmap(np.linalg.norm)(m), np.linalg.norm(m, axis=1), rtol=1e-14)
    last, _ = nd.scan(lambda top, row: (np.maximum(top, row), None), m[0], m)
    assert last.tolist() == m.max(axis=0).tolist()


def test_exact_ufuncs_keep_a_length_free(tmp_path, rng):
    def standard_error(x):
        return np.std(x) / np.sqrt(len(x)) + np.minimum(x, x.size)

    Predictor(standard_error, inputs=[DataDesc("x", (None,), "float64")]).save(tmp_path / "f.ndb")
    for x in (rng.normal(size=3) * 5, rng.normal(size=50)):
        np.testing.assert_allclose(Predictor(tmp_path / "f.ndb")(x)[0], standard_error(x), 1e-14)


@pytest.mark.parametrize("ufunc", [np.add, np.subtract])
@pytest.mark.parametrize("amounts", [[2**60 + 1, 2, 3], [1e16, 1.0, 0.1], [1j, 2, 3]])
def test_at_is_exact_at_any_size(ufunc, amounts, tmp_path):
    def function(places, amounts):
        totals = amounts.copy()
        ufunc.at(totals, places, amounts)
        return totals

    places, amounts = np.array([0, 0, 1]), np.array(amounts)
    inputs = [DataDesc("places", (None,), "int64"), DataDesc("amounts", (None,), amounts.dtype)]
    Predictor(function, inputs=inputs).save(tmp_path / "f.ndb")
    expected = function(places, amounts).tolist()
    assert nd.compile(function)(places, amounts).tolist() == expected
    assert Predictor(tmp_path / "f.ndb")(places, amounts)[0].tolist() == expected
