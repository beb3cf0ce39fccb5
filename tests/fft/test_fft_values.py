"""Fourier and cosine transforms beside NumPy's and SciPy's, which work in long doubles here."""

import numpy as np
import pytest
import scipy.fft

import ndbridge as nd

FLOATS = ["float32", "float64"]
NORMS = [None, "backward", "ortho", "forward"]
ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_SEVERAL = ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"]
# Around each change of algorithm, with every radix and with primes that have none.
LENGTHS = [127, 131, 254, 256, 262, 343, 365, 381, 509, 512, 513, 514, 1000, 1001, 1018, 1024, 1026]
LENGTHS += [2048, 2187, 4099, 6250, 8192, 8193, 8232, 16129, 16464, 44100, 65537, 2**17]


def signal(rng, name, shape, dtype="float64"):
    x = rng.standard_normal(shape).astype(dtype)
    takes_reals = name.startswith(("rfft", "ihfft"))
    return x if takes_reals else x + 1j * rng.standard_normal(shape).astype(dtype)


def check(name, x, *arguments, library=np.fft, **options):
    """The root mean square of the error is at most 4 epsilons of the result's own."""
    actual = np.asarray(getattr(nd.fft, name)(x, *arguments, **options))
    oracle = getattr(library, name)
    plain = oracle(x, *arguments, **options)
    assert (actual.dtype, actual.shape) == (plain.dtype, plain.shape)
    exact = oracle(x.astype(np.result_type(x, np.longdouble)), *arguments, **options)
    error, size = np.linalg.norm((actual - exact).ravel()), np.linalg.norm(exact.ravel())
    assert error <= 4 * np.finfo(actual.dtype).eps * size, (name, x.shape, arguments, options)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_any_length(rng, name, dtype):
    for n in [*range(1, 101), *LENGTHS]:
        points = n // 2 + 1 if name == "irfft" else n
        check(name, signal(rng, name, (19, points) if n < 600 else points, dtype), n)


@pytest.mark.parametrize("n", [1, 2, 7, 12, 131, 1024, 1025])
def test_the_definition(rng, n):
    x = signal(rng, "fft", n)
    powers = np.outer(np.arange(n), np.arange(n)) % n
    np.testing.assert_allclose(nd.fft.fft(x), np.exp(-2j * np.pi * powers / n) @ x, atol=1e-12)


@pytest.mark.parametrize("name", ALONG_ONE)
def test_length_axis_and_norm(rng, name):
    x = signal(rng, name, (5, 6, 7))
    for axis in range(-3, 3):
        for n, norm in zip([None, 1, 4, 11], NORMS, strict=True):
            check(name, x, n, axis, norm)
            check(name, x, n=9, axis=axis, norm=norm)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ALONG_SEVERAL)
def test_several_axes(rng, name, dtype):
    x = signal(rng, name, (5, 6, 7), dtype)
    check(name, x)
    check(name, x, axes=(2, 0), norm="ortho")
    check(name, x, (8, 3), (0, 1), "forward")
    check(name, x, s=[-1, 9], axes=[1, -1])
    check(name, x, s=[4, 3, 8], axes=[1, 1, 2])
    check(name, signal(rng, name, (600, 70), dtype))
    last_two = getattr(nd.fft, name)(x, (4, 9), (1, 2))
    np.testing.assert_array_equal(getattr(nd.fft, name)(x, (4, 9)), last_two)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", *FLOATS])
@pytest.mark.parametrize("name", ALONG_ONE + ALONG_SEVERAL)
def test_real_and_integer_input(rng, name, dtype):
    x = rng.integers(0, 100, (4, 6)).astype(dtype)
    # NumPy gives float16 or float32 for `irfft` of small integers.
    expected = getattr(np.fft, name)(x if dtype in FLOATS else x.astype(float))
    actual = np.asarray(getattr(nd.fft, name)(x))
    np.testing.assert_allclose(actual, expected, atol=1e-3, strict=True)


@pytest.mark.parametrize("n", [1, 2, 9, 16, 131, 1215, 2048, 70_000])
def test_the_spectrum_of_reals_is_exactly_hermitian(rng, n):
    x = rng.standard_normal((n, 3))
    for lines, axis in [(x, 0), (x.T.copy(), 1)]:
        check("fft", lines, axis=axis)
        spectrum = np.moveaxis(np.asarray(nd.fft.fft(lines, axis=axis)), axis, 0)
        np.testing.assert_array_equal(spectrum, spectrum[-np.arange(n)].conj())


@pytest.mark.parametrize("n", [6, 7, 131, 1215, 2048])
def test_irfft_ignores_what_must_be_zero(rng, n):
    x = signal(rng, "irfft", n // 2 + 1)
    spoiled = x.copy()
    spoiled.imag[[0, -1] if n % 2 == 0 else 0] = np.nan
    np.testing.assert_array_equal(nd.fft.irfft(spoiled, n), nd.fft.irfft(x, n))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("n", [8, 15, 131, 1024])
def test_a_special_value_stays_in_its_line(rng, n, value):
    x = signal(rng, "fft", (5, n))
    clean = np.asarray(nd.fft.fft(x))
    x[2, 3] = value
    spoiled = np.asarray(nd.fft.fft(x))
    assert not np.isfinite(spoiled[2]).any()
    np.testing.assert_array_equal(np.delete(spoiled, 2, 0), np.delete(clean, 2, 0))


def test_extreme_sizes():
    for size in [1e308, 1e-320]:
        assert nd.fft.rfft([size, 0, 0, 0]).tolist() == [size] * 3


def test_empty_arrays():
    assert nd.fft.rfft(nd.zeros((0, 8))).shape == (0, 5)
    assert nd.fft.fft(nd.zeros((2, 0)), 3).tolist() == [[0] * 3] * 2
    assert nd.fft.irfft(nd.zeros(0, nd.complex64), 4).tolist() == [0] * 4
    assert nd.fft.fftshift(nd.zeros((0, 3))).shape == (0, 3)
    assert nd.fft.fftn(nd.asarray([1, 2]), axes=()).tolist() == [1 + 0j, 2 + 0j]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.fft.fft([]), ValueError, "at least one point, got 0"),
        (lambda: nd.fft.fft([1.0], -2), ValueError, "at least one point, got -2"),
        (lambda: nd.fft.irfft([1.0]), ValueError, "at least one point, got 0"),
        (lambda: nd.fft.fft([1.0], 2**61), (ValueError, MemoryError), "large|allocate"),
        (lambda: nd.fft.fft([1.0], norm="unit"), ValueError, "norm must be"),
        (lambda: nd.fft.fft(1.0), (ValueError, IndexError), "axis -1"),
        (lambda: nd.fft.fft2([1.0]), (ValueError, IndexError), "axis -2"),
        (lambda: nd.fft.rfft([1j]), TypeError, "needs real numbers, got complex128"),
        (lambda: nd.fft.fftn([[1.0]], (1, 1), (0,)), ValueError, "a length for each"),
        (lambda: nd.fft.rfftn([1.0], axes=()), ValueError, "at least one axis"),
        (lambda: nd.fft.fftfreq(0), ValueError, "at least one point"),
        (lambda: nd.fft.fftfreq(4, dtype=nd.int64), TypeError, "needs a float dtype"),
        (lambda: nd.fft.dct([1.0], 4), ValueError, "type must be 2 or 3"),
        (lambda: nd.fft.next_fast_len(-1), ValueError, "negative"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    ours, theirs = getattr(nd.fft, name), getattr(np.fft, name)
    for n in [1, 2, 7, 10]:
        np.testing.assert_array_equal(ours(n), theirs(n), strict=True)
        np.testing.assert_array_equal(ours(n, 0.3), theirs(n, 0.3), strict=True)
        np.testing.assert_array_equal(ours(n, d=nd.asarray(3)), theirs(n, 3), strict=True)
    assert ours(5, dtype=nd.float32).dtype == nd.float32


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 0, -1, (0, 2), (1, 1)])
def test_shifts(name, axes):
    x = np.arange(60).reshape(3, 5, 4)
    for each in [x, x * 1j]:
        expected = getattr(np.fft, name)(each, axes)
        np.testing.assert_array_equal(getattr(nd.fft, name)(each, axes), expected, strict=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", [2, 3])
@pytest.mark.parametrize("name", ["dct", "idct"])
def test_cosine_transforms(rng, name, kind, dtype):
    x = rng.standard_normal((6, 7)).astype(dtype)
    for norm in NORMS:
        for n in [None, 1, 2, 3, 8, 1031]:
            check(name, x, kind, n, 0, norm, library=scipy.fft)
    check(name, x, kind, library=scipy.fft)
    check(name, signal(rng, "fft", 9, dtype), type=kind, library=scipy.fft)


def test_next_fast_len():
    for target in [*range(70), 1021, 100_003, 10**9 + 7]:
        assert nd.fft.next_fast_len(target) == scipy.fft.next_fast_len(target)
        assert nd.fft.next_fast_len(target, True) == scipy.fft.next_fast_len(target, True)
