"""Long lines, special values, integers and bad input."""

import hashlib
import itertools

import numpy as np
import pytest

import ndbridge as nd
from arrays.signals.calls import numpy
from support import (
    DTYPES,
    FLOATS,
    assert_close,
    assert_same,
    random_values,
    run_python,
    special_values,
    whole_numbers,
)

MODES = ["full", "same", "valid"]
LENGTHS = [1, 2, 7, 64, 129, 150, 256, 700, 1100]


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", [*FLOATS, "int64"])
def test_convolution_across_every_block(rng, dtype):
    for first, second, mode in itertools.product(LENGTHS, LENGTHS, MODES):
        a, v = whole_numbers(rng, first, dtype), whole_numbers(rng, second, dtype)
        assert_same(nd.convolve(a, v, mode), np.convolve(a, v, mode) + 0)
        assert_same(nd.correlate(a, v, mode), np.correlate(a, v, mode) + 0)


@pytest.mark.parametrize("dtype", DTYPES[:-2])
def test_integers_convolve_exactly_and_wrap(rng, dtype):
    a, v = random_values(rng, 300, dtype), random_values(rng, 3, dtype)
    assert_same(nd.convolve(a, v), np.convolve(a, v))
    assert_same(nd.correlate(a, a), np.correlate(a, a))
    assert_same(nd.convolve(a, np.float32([2])), np.convolve(a, np.float32([2])))


@pytest.mark.parametrize("mode", MODES)
def test_an_infinity_reaches_only_the_sums_that_it_is_in(mode):
    a, v = np.ones(900), np.ones(300)
    for changed, at in [(v, 299), (v, 0), (a, 5)]:
        changed[at] = np.inf
        assert_same(nd.convolve(a, v, mode), np.convolve(a, v, mode))
        changed[at] = 1


def test_a_gradient_is_not_spoilt_by_an_unused_nan():
    signal = nd.asarray([1, 2, 3, 4, nd.nan])
    slopes = nd.grad(lambda v: nd.correlate(signal, v)[:2].sum())(nd.ones(2))
    assert slopes.tolist() == [3, 5]
    of_roots = nd.grad(lambda x: nd.correlate(nd.sqrt(x), [1.0, 2.0])[:2].sum())
    assert of_roots(nd.asarray([1.0, 4, 16, -1, 0])).tolist() == [0.5, 0.75, 0.25, 0, 0]


def test_traced_windows_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        nd.compile(lambda x: nd.sliding_window_view(x + 1, 2).fill(0))(nd.ones(3))


@pytest.mark.parametrize("dtype", DTYPES)
def test_running_extremes(rng, dtype):
    for shape, axis in [((0,), 0), ((200_000,), 0), ((9, 40), 0), ((9, 40), 1), ((9, 3), 0)]:
        x = random_values(rng, shape, dtype)
        if dtype in FLOATS and x.size:
            x.flat[x.size * 3 // 4] = np.nan
        assert_same(nd.cumulative_max(x, axis), np.maximum.accumulate(x, axis))
        assert_same(nd.cumulative_min(x, axis), np.minimum.accumulate(x, axis))


def test_the_latest_of_equal_records_gets_the_gradient():
    slopes = nd.grad(lambda x: nd.cumulative_max(x).sum())(nd.asarray([1.0, 0, 1, 0, 0, 2]))
    assert slopes.tolist() == [2, 0, 3, 0, 0, 1]


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [1030, 70_001])
def test_a_long_partition_keeps_each_group_in_order(rng, dtype, length):
    for x in (random_values(rng, length, dtype), rng.choice(special_values(dtype), length)):
        ranks = np.unique(x, return_inverse=True)[1]
        for kth in (0, length // 3, -1):
            order = np.argsort(np.sign(ranks - np.sort(ranks)[kth]), kind="stable")
            assert_same(nd.argpartition(x, kth), order)
            assert_same(nd.partition(x, kth), x[order])


def test_long_partitions_along_an_axis_and_their_gradient(rng):
    x = rng.standard_normal((2000, 3))
    assert_same(nd.partition(x, 40, 0)[40], np.sort(x, 0)[40])
    assert_same(nd.vmap(lambda line: nd.partition(line, 40))(x.T), nd.partition(x, 40, 0).T)
    slopes = nd.grad(lambda x: nd.partition(x, 40, 0)[:40].sum())(x)
    assert_same(slopes, (x < np.sort(x, 0)[40]) * 1.0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", [(3, 0), (3, 1), (4, 9), (4, 3000), (2, 50_000)])
def test_quantiles_of_lines_with_few_numbers_or_none(rng, shape):
    x = rng.standard_normal(shape)
    x[rng.random(shape) < np.linspace(1, 0.2, len(x))[:, None]] = np.nan
    for axis in (None, 1):
        assert_close(nd.nanmedian(x, axis), np.nanmedian(x, axis), ulps=1)
        for method in ("linear", "midpoint", "lower", "higher", "nearest"):
            expected = np.nanquantile(x, 0.3, axis, method=method)
            assert_close(nd.nanquantile(x, 0.3, axis, method=method), expected, ulps=2)


def test_a_quantile_has_a_slope_in_its_share():
    x = nd.asarray([[0, nd.nan, 4, 1], [2, 5, nd.nan, nd.nan]])
    assert nd.grad(lambda q: nd.nanquantile(x, q, 1).sum())(nd.asarray(0.75)).item() == 6 + 3


def test_slopes_of_choices_and_roots():
    a, b = np.array([1, 2, 3, np.nan, 5]), np.array([2, 2, 2, 2, np.nan])
    slopes = nd.grad(lambda a, b: (nd.fmax(a, b) + 10 * nd.fmin(a, b)).sum(), (0, 1))(a, b)
    assert [each.tolist() for each in slopes] == [[10, 5.5, 1, 0, 11], [1, 5.5, 10, 11, 0]]
    assert nd.grad(lambda x: nd.fmax(nd.sqrt(x), 0))(nd.asarray(-1.0)).item() == 0
    assert nd.grad(lambda h: nd.heaviside([-1, 0, 0, 2], h).sum())(nd.asarray(0.5)).item() == 2
    assert nd.grad(nd.grad(nd.cbrt))(nd.asarray(-8.0)).item() == pytest.approx(1 / 144)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values(dtype):
    x = special_values(dtype)
    for name in ("fmax", "fmin", "heaviside"):
        assert_close(getattr(nd, name)(x[:, None], x), getattr(np, name)(x[:, None], x), ulps=0)
    assert_close(nd.cbrt(x), np.cbrt(x), ulps=2)
    assert_same(nd.cbrt(np.arange(-200, 200, dtype=dtype) ** 3), np.arange(-200, 200, dtype=dtype))
    assert nd.grad(nd.cbrt)(nd.zeros((), dtype)).item() == np.inf
    assert_close(nd.sinc(x), np.sinc(x), ulps=2, scale=1)
    assert_close(nd.polyval(x[3:6], x), np.polyval(x[3:6], x), ulps=0)
    assert nd.grad(nd.grad(nd.sinc))(nd.asarray(0.0)).item() == pytest.approx(-(np.pi**2) / 3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "code",
    [
        "xp.convolve(3, [1, 2])",
        "xp.polyval([1, 2, 3], 2)",
        "xp.polyval([], [1.0, 2.0])",
        "xp.polyval(list(range(25)), xp.ones(300))",
        "xp.polyfit([0, 0, 0], [1, 1, 1], 0).round(9)",
        "xp.polyfit([1, 1], [2, 2], 1).round(9)",
        "xp.vander([1, 2, 3])",
        "xp.vander([1.5], 0)",
        "xp.trapezoid([1, 2, 4])",
        "xp.trapezoid([1.0])",
        "xp.trapezoid([])",
        "xp.gradient([1, 4])",
        "xp.gradient([1, 2, xp.nan, 8, 9], [0, 2, 4, 6, 8])",
        "xp.gradient(xp.asarray([9, 4, 1], dtype=xp.uint8), xp.asarray([4, 2, 0], dtype=xp.uint8))",
        "xp.kron(2, [[1, 2]])",
        "xp.kron(xp.ones((0, 2)), [1, 2])",
        "xp.inner(xp.ones((2, 0)), xp.ones((3, 0)))",
        "xp.partition([[3, 1], [2, 0]], 3, None)[3]",
        "xp.lexsort(xp.asarray([[1, 0, 1, 0], [2, 2, 1, 1]]))",
        "xp.digitize([0, 1, 2, xp.nan], [1, 1, 2])",
        "xp.digitize([0, 1, 2, xp.nan], [2, 1, 1])",
        "xp.digitize([0, 1], [])",
        "xp.nanmedian([1, 2])",
        "xp.nanquantile([1, 2, 4], [0.5], method='lower')",
        "xp.nanargmax([1, 3, 2])",
        "xp.nanprod([])",
        "xp.fmax(2, 3)",
        "xp.heaviside([-1, 0, 1], 0.5)",
        "xp.hanning(1)",
        "xp.bartlett(-1)",
        "xp.unwrap([0, 1, 2, -1, 0, 2, 0], period=4)",
        "xp.unwrap([0, 3, 1, 4, 2], period=5)",
        "xp.unwrap([0, 4, 2])",
        "xp.unwrap([1.5])",
        "xp.select([[True, False]], [1], 0.5)",
        "xp.delete([1, 2], [])",
        "xp.delete(xp.arange(4), [1] * 256)",
        "xp.insert([1, 2], 2, 7.9)",
        "xp.insert([1, 2], [], [])",
        "xp.insert([[1, 2], [3, 4]], [1], [[8], [9]], 1)",
        "xp.dstack([1, 2])",
        "xp.tri(2, dtype=xp.int8)",
        "xp.triu_indices(0)[0]",
        "xp.geomspace(1, 1000, 3, endpoint=False).round(9)",
        "xp.geomspace(3, 7, 1)",
        "xp.geomspace(3, 7, 0)",
        "xp.sliding_window_view(xp.arange(3), 0)",
    ],
)
def test_small_cases(code):
    assert_same(eval(code, {"xp": nd}), eval(code, {"xp": numpy}))


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("convolve([], [1])", ValueError, "not empty"),
        ("correlate([[1]], [1])", ValueError, "vectors"),
        ("convolve([1], [1], 'half')", ValueError, "mode must be"),
        ("sliding_window_view([1, 2], 3)", ValueError, "does not fit"),
        ("sliding_window_view([[1, 2]], 1)", ValueError, "for each of the axes"),
        ("sliding_window_view(nd.ones(2), 1).fill(0)", ValueError, "read-only"),
        ("gradient([1])", ValueError, "at least 2"),
        ("gradient([1, 2], edge_order=3)", ValueError, "edge_order"),
        ("gradient([1, 2], [1, 2, 3])", ValueError, "coordinates"),
        ("gradient([1, 2], 1, 1)", TypeError, "a spacing for each"),
        ("polyfit([1, 2], [1], 1)", TypeError, "shapes"),
        ("polyfit([1, 2], [1, 2], -1)", ValueError, "negative"),
        ("polyfit([1, 2], [1, 2], 1, cov=True)", ValueError, "more distinct points"),
        ("partition([1, 2], 2)", ValueError, "kth is 2"),
        ("lexsort([[1], [1, 2]])", ValueError, "shapes"),
        ("digitize([1], [1, 3, 2])", ValueError, "never"),
        ("nanargmin([nd.nan])", ValueError, "nothing but NaN"),
        ("nanquantile([1.0], 2)", ValueError, "between 0 and 1"),
        ("cumulative_max([[1]])", ValueError, "needs an axis"),
        ("select([[1]], [1])", TypeError, "bool"),
        ("delete([1], 1)", IndexError, "out of range"),
        ("delete([1], [1])", IndexError, "out of range"),
        ("insert([1], 2, 0)", IndexError, "out of range"),
        ("insert([1], nd.asarray(2**64 - 1), 0)", IndexError, "out of range"),
        ("insert([1], 0.5, 0)", TypeError, "integers"),
        ("rot90([1])", (ValueError, IndexError), "axis"),
        ("geomspace(0, 1)", ValueError, "include 0"),
        ("median([1j])", TypeError, "complex"),
        ("quantile([1], nd.asarray(0.5j))", TypeError, "complex"),
        ("logsumexp([1j])", TypeError, "complex"),
        ("histogram([1j])", TypeError, "complex"),
        ("bincount([1], [1j])", TypeError, "complex"),
        ("nanmax([1j])", TypeError, "complex"),
    ],
)
def test_refusals(code, error, message):
    with pytest.raises(error, match=message):
        eval(f"nd.{code}")


def digests():
    rng = np.random.default_rng(0)
    results = []
    for dtype in FLOATS:
        x = rng.standard_normal(150_000).astype(dtype)
        results += [nd.argpartition(x, 999), nd.cumulative_max(x), nd.correlate(x, x[9:])]
        results += [nd.convolve(x[:9000], x[:taps]) for taps in (5, 100, 700)]
    return [hashlib.sha256(np.asarray(array)).hexdigest() for array in results]


@pytest.mark.parametrize("isa", nd.available_isas())
def test_every_instruction_set_gives_the_same_bits(isa):
    code = "from arrays.signals.test_signal_edges import digests; print(*digests())"
    theirs, ours = run_python(code, NDBRIDGE_ISA=isa).stdout.split(), digests()
    kept = [at for at in range(len(ours)) if isa != "baseline" or at % 6 < 2]  # it may lack FMA
    assert [theirs[at] for at in kept] == [ours[at] for at in kept]


def test_every_thread_count_gives_the_same_bits(set_threads):
    set_threads(1)
    alone = digests()
    set_threads(3)
    assert digests() == alone


def _edited(windows):
    changed = windows.copy()
    changed[1] = 0
    changed[[0, 2]] += 1
    return changed


@pytest.mark.parametrize(
    "use",
    [
        _edited,
        lambda windows: windows,
        lambda windows: windows.reshape(-1),
        lambda windows: windows - windows.mean(-1, keepdims=True),
        lambda windows: nd.relu(windows @ nd.tri(windows.shape[-1])) @ windows[:9].T,
        lambda windows: windows.T @ windows,
        lambda windows: windows @ windows[0],
        lambda windows: windows.max(-1) - windows[:, 0] + windows.std(0).sum(),
    ],
)
def test_overlapping_windows_in_a_program(rng, use):
    for length, size in [(12, 3), (199, 100), (6000, 16)]:
        x = whole_numbers(rng, length, "float64")
        expected = use(nd.array(numpy.sliding_window_view(x * 2 + 1, size)))

        def function(x, size=size):
            return use(nd.sliding_window_view(x * 2 + 1, size))

        assert_same(function(nd.asarray(x)), expected)
        assert_same(nd.compile(function)(x), expected)
