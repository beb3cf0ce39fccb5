"""NumPy, SciPy and scikit-learn, given NDArrays."""

import collections

import numpy as np
import pytest

import ndbridge as nd
from support import run_python


@pytest.mark.parametrize(
    "call",
    [
        np.sum,
        np.mean,
        np.max,
        np.std,
        np.any,
        np.argmin,
        np.cumsum,
        np.median,
        np.sort,
        np.shape,
        lambda a: np.sum(a, 0, np.float32, where=a > 2, initial=1),
        lambda a: np.reshape(a, (3, 2), order="F"),
        lambda a: np.concatenate([a, a], axis=1),
        lambda a: np.concatenate(collections.deque([a, a])),
        lambda a: np.block([[a, np.ones((2, 1))]]),
        lambda a: np.average(a, weights=a),
        lambda a: np.clip(a, 1, 3),
        lambda a: np.round(a / 7, 2),
        lambda a: np.take(a, [9], mode="wrap"),
        lambda a: np.ones(2, like=a),
    ],
)
def test_numpy_functions_give_numpy_results(call):
    x = np.arange(6.0).reshape(2, 3)
    result, expected = call(nd.array(x)), call(x)
    assert type(result) is type(expected)
    np.testing.assert_array_equal(result, expected, strict=True)


def test_numpy_functions_write_into_the_array():
    x, totals = nd.zeros((2, 2)), nd.zeros(2)
    np.fill_diagonal(x, 3)
    np.sum(x, 0, out=totals)
    assert (x.tolist(), totals.tolist()) == ([[3, 0], [0, 3]], [3, 3])


def test_numpy_functions_leave_other_libraries_their_turn():
    class Other:
        def __array_function__(self, *_):
            return "theirs"

    assert np.concatenate([nd.ones(1), Other()]) == "theirs"


def test_numpy_sees_only_the_type_of_a_traced_array():
    assert nd.compile(lambda x: x * np.size(x))(nd.ones(2)).tolist() == [2, 2]
    with pytest.raises(nd.TraceError, match="given to NumPy"):
        nd.compile(lambda x: np.asarray(x))(nd.ones(2))


def test_decompositions_on_a_shared_view(rng):
    a, b = nd.asarray(rng.standard_normal((8, 5)), copy=True), nd.arange(5.0)
    gram = a.T @ a
    view = np.asarray(gram)
    gram += nd.eye(5)
    assert nd.allclose(gram @ np.linalg.solve(view, b), b, 0, 1e-13)
    lower = nd.asarray(np.linalg.cholesky(gram))
    assert nd.allclose(lower @ lower.T, gram, 0, 1e-13)


def test_array_api_dispatch():
    """SciPy reads its switch on import, so this has a process of its own."""
    run_python(
        """
        import numpy as np, sklearn, ndbridge as nd
        from scipy.special import logsumexp
        from sklearn.metrics import r2_score
        from sklearn.preprocessing import StandardScaler
        from support import FLOATS, assert_close

        for dtype in FLOATS:
            x = np.random.default_rng(0).normal(3, 2, (200, 4)).astype(dtype)
            ours = nd.array(x)
            with sklearn.config_context(array_api_dispatch=True):
                scaler, reference = StandardScaler().fit(ours), StandardScaler().fit(x)
                assert_close(scaler.mean_, reference.mean_, ulps=16)
                scaled = scaler.transform(ours)
                assert_close(scaled, reference.transform(x), ulps=16, scale=4)
                assert_close(scaler.inverse_transform(scaled), x, ulps=4, scale=10)
                scores = [r2_score(a, a * 0.9, multioutput="raw_values") for a in (ours, x)]
                assert_close(*scores, ulps=8)
                score = np.asarray(r2_score(ours, ours * 0.9), dtype)
                assert_close(nd.mean(scores[1]), score, ulps=8)
            for axis in (None, 1):
                assert_close(logsumexp(ours * 300, axis), logsumexp(x * 300, axis), ulps=4)
                assert_close(logsumexp(ours, axis, abs(ours)), logsumexp(x, axis, abs(x)), ulps=8)
        """,
        SCIPY_ARRAY_API="1",
    )


def test_importing_loads_nothing_heavier_than_numpy_and_cffi():
    loaded = run_python(
        """
        import sys, numpy
        before = set(sys.modules)
        import ndbridge
        packages = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*packages - sys.stdlib_module_names)
        """
    )
    assert set(loaded.stdout.split()) <= {"ndbridge", "numpy", "_cffi_backend"}
