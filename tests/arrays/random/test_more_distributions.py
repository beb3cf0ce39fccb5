"""The gamma family, binomial counts and normal vectors, beside SciPy's distribution functions."""

import numpy as np
import pytest
from scipy import stats

import ndbridge as nd
from arrays.random.test_distributions import assert_distribution, assert_evenly_spread
from ndbridge.infer import DataDesc, Predictor
from support import assert_same
from support.central_differences import assert_matches_differences, weighted_sum

COUNT = 400_000
SHARES = np.concatenate([[1e-4, 1e-3], np.linspace(0.02, 0.98, 25), [0.999, 0.9999]])


@pytest.fixture
def generator():
    return nd.random.Generator(2025)


@pytest.mark.parametrize(
    ("name", "parameters", "oracle"),
    [
        ("exponential", [3], stats.expon(0, 3)),
        ("standard_exponential", [], stats.expon()),
        *(("gamma", [a, 2], stats.gamma(a, 0, 2)) for a in (0.05, 0.5, 0.999, 1, 2.5, 100, 1e4)),
        ("standard_gamma", [1e20], stats.norm(1e20, 1e10)),
        *(("chisquare", [df], stats.chi2(df)) for df in (1, 7)),
        *(
            ("beta", ab, stats.beta(*ab))
            for ab in [(0.5, 0.5), (1, 1), (0.1, 3), (4, 0.7), (900, 20)]
        ),
        *(("standard_t", [df], stats.t(df)) for df in (0.3, 1, 2, 5, 1e6)),
        ("standard_t", [np.inf], stats.norm()),
        ("lognormal", [1, 0.5], stats.lognorm(0.5, 0, np.e)),
    ],
)
def test_continuous_distributions(generator, name, parameters, oracle):
    sample = getattr(generator, name)(*parameters, COUNT)
    assert_distribution(sample, oracle.ppf(SHARES), oracle.cdf)


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.5),
        (19, 0.5),
        (20, 0.5),
        (30, 0.9),
        (1000, 0.0099),
        (1000, 0.01),
        (99, 0.7),
        (10**6, 0.3),
        (10**15, 1e-14),
    ],
)
def test_binomial(generator, n, p):
    oracle = stats.binom(n, p) if p > 1e-9 else stats.poisson(n * p)
    edges = np.unique(np.minimum(oracle.ppf(SHARES), n - 1))
    assert_distribution(generator.binomial(n, p, COUNT), edges, oracle.cdf)


def test_binomial_of_many_trials_is_normal_and_exact_to_the_last_digit(generator):
    sample = np.asarray(generator.binomial(2**52, 0.75, COUNT))
    standard = (sample - 3 * 2**50) / np.sqrt(3 * 2**48)
    assert_distribution(standard, np.linspace(-3.5, 3.5, 29), stats.norm.cdf)
    assert_evenly_spread(sample % 16, 16)


def test_tiny_shapes(generator):
    edges = [1e-300, 1e-100, 1e-10, 0.5]
    assert_distribution(generator.gamma(0.001, 1, COUNT), edges, stats.gamma(0.001).cdf)
    assert_distribution(generator.beta(0.001, 0.003, COUNT), edges, stats.beta(0.001, 0.003).cdf)
    assert generator.beta(1e-320, 3e-320, COUNT).mean().item() == pytest.approx(0.25, abs=0.003)


def test_extreme_parameters_give_no_nan(generator):
    sizes = nd.asarray([5e-324, 1e-300, 1e-3, 1, 1e30, 1e308])
    for drawn in (
        generator.gamma(sizes, 1, (99, 6)),
        generator.beta(sizes, sizes[:, None], (99, 6, 6)),
        generator.standard_t(sizes, (99, 6)),
    ):
        assert not nd.isnan(drawn).any()
    assert generator.gamma([0, -0.0, 1, nd.inf], [1, 1, 0, 1]).tolist() == [0, 0, 0, nd.inf]
    assert generator.binomial([0, 50, 50], [0.5, 0, 1]).tolist() == [0, 0, 50]


@pytest.mark.every_isa
@pytest.mark.parametrize("name", ["gamma", "beta", "binomial"])
def test_an_element_depends_only_on_its_own_parameters(name):
    def drawn(first):
        return np.asarray(getattr(nd.random.Generator(1), name)(first, 0.4, 900))

    values = [3, 400, 0.2 if name != "binomial" else 0]
    mixed = drawn(np.tile(values, 300))
    for at, value in enumerate(values):
        np.testing.assert_array_equal(mixed[at::3], drawn(value)[at::3])


def test_float32_is_the_float64_draw_rounded():
    wide = nd.random.Generator(1).gamma(2.5, 1, 700)
    assert_same(nd.random.Generator(1).gamma(nd.Float32(2.5), 1, 700), wide.astype(nd.float32))
    assert nd.random.chisquare(nd.Float32(2)).dtype == nd.float32
    assert nd.random.chisquare(2).dtype == nd.float64


@pytest.mark.parametrize("method", ["svd", "cholesky"])
def test_multivariate_normal(generator, method):
    mean, cov = np.array([1, -2, 0.5]), np.array([[4, 1, -1], [1, 2, 0.3], [-1, 0.3, 1]])
    sample = np.asarray(generator.multivariate_normal(mean, cov, COUNT, method=method))
    for direction in [*np.eye(3), np.array([1, -2, 3]), np.ones(3)]:
        oracle = stats.norm(direction @ mean, np.sqrt(direction @ cov @ direction))
        assert_distribution(sample @ direction, oracle.ppf(SHARES), oracle.cdf)


def test_a_singular_covariance(generator):
    line = np.array([1, 0.3, -0.7])
    sample = np.asarray(generator.multivariate_normal([0, 0, 0], np.outer(line, line), (50, 20)))
    np.testing.assert_allclose(sample, sample[..., :1] * line, atol=1e-7)
    assert sample[..., 0].std() == pytest.approx(1, abs=0.1)
    assert generator.multivariate_normal([1, 2], nd.zeros((2, 2))).tolist() == [1, 2]


def test_gradients_of_scales():
    def total(scale, cov):
        generator = nd.random.Generator(3)
        drawn = generator.gamma(0.7, scale, (3, 2)) * generator.exponential(scale)
        drawn += generator.multivariate_normal(scale, cov @ cov.T, 3, method="cholesky")
        return weighted_sum(drawn + generator.lognormal(scale, scale))

    assert_matches_differences(total, [np.array([0.5, 1.5]), np.array([[1, 0.2], [0.4, 2]])])
    with pytest.raises(NotImplementedError, match="shape"):
        nd.grad(lambda shape: nd.random.Generator(3).gamma(shape))(nd.asarray(2.0))


def test_compiled_mapped_and_saved_draws(tmp_path):
    def draws(seed, x):
        generator = nd.random.Generator(seed)
        return (
            generator.gamma(x, 2)
            + generator.beta(x, 2)
            + generator.chisquare(x)
            + generator.standard_t(3, len(x))
            + generator.standard_exponential(len(x))
            + generator.binomial(50, 1 / (1 + x))
            + generator.multivariate_normal(x, nd.diag(x))
        )

    inputs = [DataDesc("seed", (), "int64"), DataDesc("x", (None,), "float64")]
    Predictor(draws, inputs=inputs).save(tmp_path / "draws.ndb")
    for x in (nd.linspace(0.5, 3, 4), nd.linspace(0.5, 3, 40)):
        assert_same(Predictor(tmp_path / "draws.ndb")(7, x)[0], draws(7, x))
        assert_same(nd.compile(draws)(nd.asarray(7), x), draws(7, x))
        assert_same(nd.vmap(draws, (0, None))(nd.arange(9), x)[7], draws(7, x))


@pytest.mark.parametrize(
    "code",
    [
        "exponential(-1)",
        "gamma(-1)",
        "gamma(1, nd.nan)",
        "chisquare(0)",
        "beta(0, 1)",
        "beta(1, nd.inf)",
        "standard_t([1, nd.nan])",
        "lognormal(0, -1)",
        "binomial(-1, 0.5)",
        "binomial(1.5, 0.5)",
        "binomial(2**53, 0.5)",
        "binomial(1, 1.5)",
        "multivariate_normal([0, 0], [[1, 2], [2, 1]])",
        "multivariate_normal([0, 0], [[1, 0.5], [0, 1]])",
        "multivariate_normal([0], [[1, 0], [0, 1]])",
    ],
)
def test_bad_parameters(code):
    with pytest.raises(ValueError, match=r"must|needs"):
        eval(f"nd.random.{code}")


@pytest.mark.parametrize(
    "code", ["gamma(1j)", "chisquare(1j)", "multivariate_normal([0], [[1j]])", "choice(1, p=[1j])"]
)
def test_complex_parameters(code):
    with pytest.raises(TypeError, match="complex"):
        eval(f"nd.random.{code}")
