"""The orthogonal decompositions under grad, vmap and compile, saved, and on other processors."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import linalg
from ndbridge.infer import DataDesc, Predictor
from support import assert_same_bits, run_python
from support import hard_matrices as hard
from support.central_differences import assert_matches_differences, weighted_sum
from support.jdks import JAR, JDKS


def square(a):
    side = min(a.shape[-2:])
    return a[..., :side, :side]


def hermitian(a):
    return square(a) + nd.conj(square(a).mT)


def first_vectors(a):
    u, s, vh = linalg.svd(a)
    return u[..., : s.shape[-1]], s, vh[..., : s.shape[-1], :]


def least_squares(a):
    x, residuals, _, values = linalg.lstsq(a[..., 1:], a[..., :1])
    return x, residuals, values


FUNCTIONS = {
    "qr": linalg.qr,
    "qr_r": lambda a: [linalg.qr_r(a)],
    "complete_r": lambda a: [linalg.qr(a, "complete").R],
    "eigh": lambda a: linalg.eigh(hermitian(a)),
    "eigh_upper": lambda a: linalg.eigh(hermitian(a), "U"),
    "eigvalsh": lambda a: [linalg.eigvalsh(hermitian(a))],
    "svd": lambda a: linalg.svd(a, full_matrices=False),
    "full_svd": first_vectors,
    "svdvals": lambda a: [linalg.svdvals(a)],
    "pinv": lambda a: [linalg.pinv(a)],
    "hermitian_pinv": lambda a: [linalg.pinv(hermitian(a), hermitian=True)],
    "lstsq": least_squares,
    "norms": lambda a: [linalg.matrix_norm(a, ord=order) for order in (2, -2, "nuc")],
    "cond": lambda a: [linalg.cond(a), linalg.cond(square(a), "fro")],
}
every_function = pytest.mark.parametrize("name", FUNCTIONS)


def normal(*shape, dtype=np.float64):
    return hard.normal(np.random.default_rng(4), shape, dtype)


def total(results):
    return sum(weighted_sum(nd.real(x)) + weighted_sum(nd.imag(x)) / 3 for x in results)


def loss_of(function):
    return lambda real, imaginary=None: total(
        function(real if imaginary is None else real + 1j * imaginary)
    )


@every_function
@pytest.mark.parametrize("shape", [(3, 3), (2, 5, 2), (2, 5)])
@pytest.mark.parametrize("parts", [1, 2])
def test_gradients(name, shape, parts):
    assert_matches_differences(loss_of(FUNCTIONS[name]), list(normal(parts, *shape)))


@every_function
@pytest.mark.parametrize(("parts", "shape"), [(1, (5, 3)), (1, (2, 4)), (2, (3, 2))])
def test_second_derivatives(name, parts, shape):
    slope = nd.grad(loss_of(FUNCTIONS[name]))
    assert_matches_differences(lambda *x: weighted_sum(slope(*x)), list(normal(parts, *shape)))


@pytest.mark.parametrize(
    "a", [np.eye(4), np.linalg.qr(normal(6, 3))[0]], ids=["eye", "orthonormal"]
)
def test_gradients_where_values_repeat(a):
    def polar_factor(x):
        u, _, vh = linalg.svd(x, full_matrices=False)
        return u @ vh

    for function in (
        linalg.pinv,
        lambda x: linalg.lstsq(x, normal(len(a)))[0],
        lambda x: nd.log(linalg.svd(x).S).sum(),
        lambda x: nd.exp(linalg.eigh(x.T @ x).eigenvalues).sum(),
        polar_factor,
    ):
        assert_matches_differences(lambda x, f=function: weighted_sum(f(x)), [a])
    slope = nd.grad(lambda x: weighted_sum(linalg.pinv(x)))
    assert_matches_differences(lambda x: weighted_sum(slope(x)), [a])


@pytest.mark.parametrize(
    "function",
    [linalg.eigvalsh, lambda a: linalg.eigh(a, "U")[1], lambda a: linalg.pinv(a, hermitian=True)],
)
def test_a_symmetric_matrix_has_a_symmetric_gradient(function):
    gradient = nd.grad(lambda a: weighted_sum(function(a)))(hermitian(nd.asarray(normal(4, 4))))
    np.testing.assert_array_equal(gradient, gradient.T)


@pytest.mark.parametrize("parts", [1, 2])
def test_gradients_of_a_truncated_inverse(parts):
    a = hard.general("tiny", 5, 4, np.complex128 if parts == 2 else np.float64)
    a /= np.abs(a).max()

    def truncated(x):
        return linalg.pinv(x, rtol=0.5), linalg.lstsq(x, normal(5), 0.5)[0]

    assert_matches_differences(loss_of(truncated), [a.real, a.imag][:parts])
    low_rank = [normal(5, 2), normal(2, 4)]
    assert_matches_differences(lambda x, y: weighted_sum(linalg.pinv(x @ y)), low_rank)


def test_vectors_that_complete_a_basis():
    for function in (linalg.svd, lambda a: linalg.svd(a.T), lambda a: linalg.qr(a, "complete")):
        assert_matches_differences(loss_of(function), [normal(4, 3)])
        with pytest.raises(ValueError, match="only complete a square basis"):
            nd.grad(loss_of(function))(normal(5, 3))


@every_function
def test_a_gradient_of_one_matrix_of_a_stack(name):
    def loss(a):
        return total(x[0] for x in FUNCTIONS[name](nd.sqrt(a)))

    a = normal(2, 4, 3) ** 2
    assert_same_bits(nd.compile(nd.grad(loss))(a), nd.grad(loss)(a))


@every_function
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_compile_and_vmap_keep_the_bits(name, dtype):
    function, a = FUNCTIONS[name], nd.asarray(normal(3, 14, 10, dtype=dtype))
    for transform in (nd.compile, nd.vmap):
        for found, expected in zip(transform(function)(a), function(a), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("name", ["qr", "eigh", "full_svd", "pinv", "lstsq", "norms", "cond"])
def test_saved_with_free_lengths(name, tmp_path):
    def function(a):
        a = nd.concat([a, a[:, :1] ** 2], axis=1)
        return *FUNCTIONS[name](a), nd.grad(loss)(a), linalg.matrix_rank(a)

    def loss(a):
        return sum(nd.sin(x).sum() for x in FUNCTIONS[name](a))

    Predictor(function, inputs=[DataDesc("a", (None, None), "float64")]).save(tmp_path / "f.ndb")
    saved = Predictor(tmp_path / "f.ndb")
    for shape in ((20, 11), (3, 8)):
        a = nd.asarray(normal(*shape))
        for found, expected in zip(saved(a), function(a), strict=True):
            assert_same_bits(found, expected)


DIGEST = """
    import hashlib
    import numpy as np
    import ndbridge as nd
    from support import hard_matrices as hard

    digest = hashlib.sha256()
    for dtype in (np.float32, np.float64, np.complex64, np.complex128):
        # Threads share each step of a reduction only at this size.
        side = {np.float64: 390, np.complex64: 270}.get(dtype, 100)
        for shape in ((3, 13, 13), (50, 37), (5000, 5), (side, side)):
            a = hard.normal(np.random.default_rng(0), shape, dtype)
            results = [*nd.linalg.qr(a), *nd.linalg.eigh(a[..., : shape[-1], :])]
            u, s, vh = map(np.asarray, nd.linalg.svd(a, full_matrices=False))
            assert np.abs(u * s[..., None, :] @ vh - a).max() < 30 * np.finfo(dtype).eps * s.max()
            for each in (*results, u, s, vh):
                digest.update(np.asarray(each).tobytes())
    print(digest.hexdigest())
"""


def test_bits_do_not_depend_on_threads_or_vectors():
    settings = [{"NDBRIDGE_NUM_THREADS": count} for count in "12"]
    if "avx2" in nd.available_isas():
        settings.append({"NDBRIDGE_ISA": "avx2", "NDBRIDGE_NUM_THREADS": "3"})
    assert len({run_python(DIGEST, **each).stdout for each in settings}) == 1
    run_python(DIGEST, NDBRIDGE_ISA="baseline")  # which has no FMA, and so other bits


@pytest.mark.parametrize("jdk", JDKS[:1], ids=str)
def test_from_java(jdk, tmp_path):
    source = tmp_path / "Spectral.java"
    source.write_text("""
        import org.ndbridge.*;

        class Spectral {
          public static void main(String[] arguments) {
            NDArray a = NDArray.linspace(0, 11, 120).square().sin().reshape(12, 10);
            try (Linalg.SVDResult parts = Linalg.svd(a, false)) {
              System.out.println(parts.Vh().getDouble(2, 3));
            }
            System.out.println(Linalg.lstsq(a, a.get(":, 0").exp()).solution().getDouble(4));
          }
        }
    """)
    printed = jdk.run("Spectral", classpath=[JAR, jdk.compile([source], tmp_path)])
    a = nd.sin(nd.square(nd.linspace(0, 11, 120))).reshape(12, 10)
    expected = [linalg.svd(a).Vh[2, 3], linalg.lstsq(a, nd.exp(a[:, 0]))[0][4]]
    assert list(map(float, printed.split())) == list(map(float, expected))


def test_small_values_that_differ_are_no_repeat():
    def whitened(a):
        w, v = linalg.eigh(a)
        return weighted_sum(v / nd.sqrt(w) @ v.T)

    q = np.linalg.qr(normal(100, 100))[0]
    a = q * np.geomspace(1e-4, 1, 100) @ q.T
    expected = np.asarray(nd.grad(whitened)(a))
    found = nd.grad(whitened)(a.astype(np.float32))
    np.testing.assert_allclose(found, expected, atol=0.01 * abs(expected).max())
