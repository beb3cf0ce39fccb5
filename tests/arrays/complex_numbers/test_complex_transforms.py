"""Complex code compiled, differentiated, mapped, in loops, and saved for any size."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndbridge as nd
from ndbridge.infer import Predictor

both = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


def sample(shape, dtype=np.complex128, seed=0):
    rng = np.random.default_rng(seed)
    return nd.asarray((rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype))


def bits(array):
    array = np.asarray(array)
    return array.dtype, array.shape, array.tobytes()


def recurrence(z):
    carry, rows = nd.scan(lambda total, row: (total * 0.5j + row, total * row), z[0], z)
    return rows + carry


def branch(z):
    return nd.cond(z[0, 0].real > 0, lambda: z * z, lambda: z.T.T.conj())


def written(z):
    y = z * 1
    y[1:, ::2] = z[:-1, ::2].real
    y[[0, 2], 1] = z[0, :2]
    y *= z
    return y


UNARY = """sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh
atanh reciprocal square negative conj real imag abs angle sign""".split()  # noqa: SIM905
WEIGHTS = sample((4, 4), np.complex64, 3)
FUNCTIONS = {name: getattr(nd, name) for name in UNARY} | {
    "arithmetic": lambda z: (z * z.conj() - 2j) / (z.real + z[0]) + 1,
    "powers": lambda z: z**3 + z**-2 + z ** z[::-1] + 2.0**z,
    "where": lambda z: nd.where(z.real > 0, z, 1j * z.imag),
    "views": lambda z: (z * 2).T[::-1].reshape(-1)[1:] * 1j,
    "the same": lambda z: z.T,
    "casts": lambda z: z.astype(nd.complex128) + z.real.astype(z.dtype),
    "sums": lambda z: z.sum(0) + z.mean(1, keepdims=True) + z.sum() + z.var() + z.std(0),
    "products": lambda z: z.prod(0) + z.prod() + z.cumprod(0) + z.cumsum(1),
    "matmul": lambda z: z @ WEIGHTS + z.real @ WEIGHTS + (z @ z[0])[:, None],
    "vectors": lambda z: (
        z[0] @ z[-1] + z @ z[0].imag + z.real @ z[0] + z[0] @ z.T + z.real @ z.T @ z[:, 0]
    ),
    "real weights": lambda z: nd.matmul(z, WEIGHTS.real) + z[None] @ WEIGHTS.T,
    "vecdot": lambda z: nd.vecdot(z, z[::-1]) + nd.einsum("ij,kj->i", z, z),
    "joins": lambda z: nd.pad(nd.concat([z, z.real, z[:1] * 1j]), 1),
    "gathers": lambda z: z[[2, 0, 2]] + nd.take_along_axis(z, nd.argsort(z, 0), 0)[:3],
    "writes": written,
    "scan": recurrence,
    "cond": branch,
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@both
@each_function
def test_compiled_equals_eager(function, dtype):
    compiled = nd.compile(function)
    for rows in (3, 1100):
        z = sample((rows, 4), dtype)
        z = z / abs(z)
        assert bits(compiled(z)) == bits(function(z))


def loss_of(function):
    def loss(z):
        y = function(z)
        weights = sample(y.shape, seed=5)
        return nd.sum((y * weights).real + abs(y) ** 2 / 8)

    return loss


def central_differences(loss, z, step=1e-6):
    z, gradient = np.asarray(z), np.zeros(z.shape, complex)
    for at in np.ndindex(z.shape):
        for direction in (1, 1j):
            move = np.zeros(z.shape, complex)
            move[at] = step * direction
            rise = loss(nd.asarray(z + move)) - loss(nd.asarray(z - move))
            gradient[at] += rise.item() / (2 * step) * direction
    return gradient


@each_function
def test_gradients(function):
    z, loss = sample((3, 4)), loss_of(function)
    gradient = nd.grad(loss)(z)
    wanted = central_differences(loss, z)
    assert_allclose(gradient, wanted, rtol=0, atol=1e-6 * abs(wanted).max())
    assert bits(nd.compile(nd.grad(loss))(z)) == bits(gradient)


@pytest.mark.parametrize("name", ["sqrt", "exp", "log", "asin", "atanh", "arithmetic", "matmul"])
def test_second_derivatives(name):
    z = sample((2, 4))
    slopes = loss_of(nd.grad(loss_of(FUNCTIONS[name])))
    wanted = central_differences(slopes, z)
    assert_allclose(nd.grad(slopes)(z), wanted, rtol=0, atol=1e-6 * abs(wanted).max())


@pytest.mark.parametrize("name", UNARY[:21])
def test_gradients_on_the_axes(name):
    on_a_cut = {"acosh": [2, 0.5j], "log": [1, 1j], "log2": [1], "log10": [1], "sqrt": [1, 1j]}
    z = nd.asarray(on_a_cut.get(name, [0.5, -0.5j] + [0] * (name != "reciprocal")), dtype=complex)
    loss = loss_of(FUNCTIONS[name])
    assert_allclose(nd.grad(loss)(z), central_differences(loss, z), atol=1e-7)


def test_the_gradient_of_a_real_argument_is_real():
    x = nd.asarray([0.3, 1.0], dtype=nd.float32)
    gradient = nd.grad(lambda x: nd.exp(1j * x).imag.sum())(x)
    assert gradient.dtype == nd.float32
    assert_allclose(gradient, np.cos(np.asarray(x)), rtol=1e-6)
    assert nd.grad(lambda z: abs(z) ** 2)(3 + 4j).item() == 6 + 8j
    with pytest.raises(TypeError, match="one float as the result"):
        nd.grad(lambda z: z * z)(1j)


def test_a_float_argument_meets_a_complex_number():
    def wave(t, x):
        return nd.conjugate(nd.exp(1j * t * x / (1 + t * 2j))) * (t * 1j).imag + (t + 1j).real

    x, compiled = nd.arange(4, dtype=nd.float32), nd.compile(wave)
    for t in (0.5, 0.7, 0.9):
        assert bits(compiled(t, x)) == bits(wave(t, x))
    wide = x.astype(nd.float64)
    rise = (wave(0.5 + 1e-6, wide) - wave(0.5 - 1e-6, wide)).imag.sum()
    assert_allclose(nd.grad(lambda t: wave(t, wide).imag.sum())(0.5), rise / 2e-6, rtol=1e-6)


def test_an_unused_part_adds_no_nan():
    z = nd.asarray([0j, 4])
    gradient = nd.grad(lambda z: nd.where(z == 0, 0, nd.log(z)).real.sum())(z)
    assert gradient.tolist() == [0, 0.25]


@each_function
def test_vmap(function):
    z = sample((2, 3, 4))
    assert bits(nd.vmap(function)(z)) == bits(nd.stack([function(row) for row in z]))


def test_a_carry_may_start_as_a_number():
    def escape(c):
        state = nd.while_loop(
            lambda s: (abs(s[0]) < 2) & (s[1] < 50), lambda s: (s[0] ** 2 + c, s[1] + 1), (0j, 0)
        )
        return state[0]

    c = np.complex64(0.4 + 0.4j)
    z = np.complex64(0)
    while abs(z) < 2:
        z = z * z + c
    got = escape(nd.asarray(c))
    assert got.dtype == nd.complex64
    assert_allclose(got, z, rtol=1e-4)


SAVED = [
    "exp",
    "arithmetic",
    "powers",
    "where",
    "views",
    "sums",
    "products",
    "matmul",
    "vectors",
    "real weights",
    "scan",
]


@both
@pytest.mark.parametrize("name", SAVED)
def test_saved_for_any_size(name, dtype, tmp_path):
    function = FUNCTIONS[name]
    Predictor(function, inputs=[nd.DataDesc("z", (None, 4), dtype)]).save(tmp_path / "f.ndb")
    model = Predictor(tmp_path / "f.ndb")
    for rows in (2, 7, 300):
        z = sample((rows, 4), dtype)
        z = z / abs(z)
        assert bits(model.predict(z)[0]) == bits(function(z))


@pytest.mark.parametrize("name", [*SAVED, "expm1", "asin"])
def test_a_saved_gradient(name, tmp_path):
    gradient = nd.grad(lambda z: abs(FUNCTIONS[name](z) - 1j).sum())
    inputs = [nd.DataDesc("z", (None, 4), nd.complex128)]
    Predictor(gradient, inputs=inputs).save(tmp_path / "f.ndb")
    z = sample((9, 4))
    assert bits(Predictor(tmp_path / "f.ndb").predict(z)[0]) == bits(gradient(z))


def test_a_free_length_meets_a_complex_number(tmp_path):
    def twiddled(x):
        return nd.exp(-2j * np.pi / len(x) * x)

    Predictor(twiddled, inputs=[nd.DataDesc("x", (None,), nd.float64)]).save(tmp_path / "f.ndb")
    x = nd.arange(7.0)
    assert bits(Predictor(tmp_path / "f.ndb").predict(x)[0]) == bits(twiddled(x))


def test_arithmetic_on_such_a_number_widens_nothing(tmp_path):
    def twiddled(x):
        return (-(2j / len(x)) * np.pi * len(x) + 1) * abs(len(x) + 4j) * x.astype(nd.float32)

    Predictor(twiddled, inputs=[nd.DataDesc("x", (None,), nd.float64)]).save(tmp_path / "f.ndb")
    x = nd.arange(7.0)
    assert bits(Predictor(tmp_path / "f.ndb").predict(x)[0]) == bits(twiddled(x))


def test_a_run_in_float32_narrows(tmp_path):
    twist = sample(4)

    def function(z, x):
        return nd.exp(z * twist) * x + 1j

    inputs = [nd.DataDesc("z", (None, 4), nd.complex128), nd.DataDesc("x", (4,), nd.float64)]
    Predictor(function, inputs=inputs).save(tmp_path / "f.ndb", dtype=["float64", "float32"])
    z, x = sample((5, 4)), nd.arange(4.0)
    for source, options in ((function, {"inputs": inputs}), (tmp_path / "f.ndb", {})):
        (got,) = Predictor(source, dtype="float32", **options).predict(z, x)
        assert got.dtype == nd.complex64
        assert_allclose(got, function(z, x), rtol=1e-5)
        model = Predictor(source, **options)
        assert bits(model.predict(x[None], x)[0]) == bits(function(x[None] + 0j, x))
        with pytest.raises(TypeError, match="cannot hold these complex128 values"):
            model.predict(z, z[0])


def test_a_wide_input_or_constant_makes_the_run_wide():
    inputs = [nd.DataDesc("z", (4,), nd.complex64)]
    model, wide = Predictor(lambda z: z * 1j, inputs=inputs), sample(4)
    assert model.predict(wide.astype(nd.complex64))[0].dtype == nd.complex64
    assert bits(model.predict(wide)[0]) == bits(wide * 1j)
    assert Predictor(lambda z: z * wide, inputs=inputs).dtype == nd.float64


def digest():
    z = sample((20_000, 4))
    names = ("sqrt", "exp", "log", "tan", "asin", "atanh", "arithmetic", "sums", "matmul")
    results = [FUNCTIONS[name](each) for name in names for each in (z, z.astype(nd.complex64))]
    return hashlib.sha256(b"".join(bits(each)[2] for each in results)).hexdigest()


def test_bits_do_not_depend_on_threads_or_vector_width():
    wanted = digest()
    isas = [name for name in ("avx2", "avx512") if name in nd.available_isas()]
    for threads, isa in enumerate(isas, 1):
        settings = {"NDBRIDGE_NUM_THREADS": str(threads), "NDBRIDGE_ISA": isa}
        done = subprocess.run(
            [sys.executable, __file__], env=os.environ | settings, capture_output=True, check=True
        )
        assert done.stdout.decode().strip() == wanted


if __name__ == "__main__":
    print(digest())
