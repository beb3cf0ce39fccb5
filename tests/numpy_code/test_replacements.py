"""What cannot dispatch is refused with its line, and with a replacement that works."""

import inspect
import math
import re
import runpy

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

HEAD = """\
import math
import numpy as np, scipy.fft, scipy.linalg, scipy.special, scipy.stats
from scipy.stats import norm
import ndbridge as nd
TABLE = np.arange(9.0).reshape(3, 3)
def function(x):
    s = np.diag(x + 3) + 0.5
    return {}
"""
LINE = HEAD.count("\n")
X = np.array([0.2, 0.5, 0.7])
WITH_A_REPLACEMENT = [
    "np.asarray(x)",
    "np.array([x[0], x[1]])",
    "np.sum([x[0], x[1]])",
    "np.full(2, x[0])",
    "np.c_[np.ones(3), x]",
    "np.r_[0, x]",
    "TABLE.dot(x)",
    "TABLE[np.argsort(-x)]",
    "math.exp(x[0]) * x",
    "math.erf(x[0]) * x",
    "float(x[0]) * x",
    "max(x[0], 0.4) * x",
    "norm.pdf(x)",
    *[f"norm.{name}(x / 2, 0.1, 2)" for name in ("cdf", "sf", "logcdf", "logsf", "ppf", "isf")],
    *[f"scipy.stats.{name}.cdf(x - 0.3, 3, scale=2)" for name in ("t", "chi2", "gamma")],
    *[f"scipy.stats.{name}.sf(x - 0.3, 3, loc=-0.05)" for name in ("t", "chi2", "gamma")],
    "scipy.stats.beta.cdf(2 * x, a=2, b=x)",
    "scipy.stats.logistic.cdf(x, scale=3)",
    "scipy.stats.logistic.ppf(q=x, loc=1)",
    "scipy.special.logsumexp(x) * x",
    "scipy.special.softmax(s)",
    "scipy.fft.rfft(x)",
    "scipy.fft.dct(x)",
    "scipy.linalg.cholesky(s)",
    "scipy.linalg.cholesky(s, lower=True)",
    "scipy.linalg.solve_triangular(s, x, lower=True)",
    "scipy.linalg.expm(s)",
    "scipy.linalg.qr(s[:, :2])[0]",
    "scipy.linalg.qr(s[:, :2], mode='economic')[0]",
    "scipy.linalg.svd(s, compute_uv=False)",
    "scipy.linalg.solve(s, x, assume_a='pos')",
    "np.diag(scipy.linalg.cho_factor(s, lower=True)[0])",
    "scipy.linalg.cho_solve((np.tril(s), True), x)",
    "scipy.linalg.toeplitz(x)",
    "1 / norm.pdf(x) ** 2",
    "norm.logpdf(x).sum() * x",
    "scipy.stats.t.logpdf(x, 4, 1, 2)",
    "scipy.stats.expon.cdf(x - 0.3, scale=2)",
    "scipy.stats.lognorm.cdf(x - 0.3, 0.5, scale=2)",
    "norm.logpdf(x, 1, scale=x + 1)",
    "scipy.stats.norm.pdf(x - 1, loc=2, scale=3)",
]


def function_of(path, expression):
    path.write_text(HEAD.format(expression))
    return runpy.run_path(str(path))["function"]


def mended(expression, message):
    new, old = (
        x.removesuffix("[…]")
        for x in re.search("write `(.*)` in place of `(.*?)`", message).groups()
    )
    assert old in expression
    return expression.replace(old, new)


@pytest.mark.parametrize("expression", WITH_A_REPLACEMENT)
def test_the_replacement_gives_the_same_values(expression, tmp_path):
    function = function_of(tmp_path / "first.py", expression)
    with pytest.raises(nd.TraceError, match=f"^line {LINE} of first.py: ") as refusal:
        nd.compile(function)(X)
    second = function_of(tmp_path / "second.py", mended(expression, str(refusal.value)))
    np.testing.assert_allclose(nd.compile(second)(X), function(X), rtol=1e-12)


@pytest.mark.parametrize(
    "expression",
    ["np.eye(len(x)) @ x", "np.ones(x.shape) + x", "x / math.sqrt(len(x))", "x * np.log(x.size)"],
)
def test_a_free_length_has_a_replacement_too(expression, tmp_path):
    inputs, path = [DataDesc("x", (None,), "float64")], tmp_path / "f.ndb"
    function = function_of(tmp_path / "first.py", expression)
    with pytest.raises(nd.TraceError, match=f"line {LINE} of first.py") as refusal:
        Predictor(function, inputs=inputs).save(path)
    second = function_of(tmp_path / "second.py", mended(expression, str(refusal.value)))
    Predictor(second, inputs=inputs).save(path)
    np.testing.assert_allclose(Predictor(path)(X)[0], function(X), rtol=1e-14)


def assigns_an_element(x):
    out = np.zeros(3)
    out[0] = x[0]
    return out.sum()


def assigns_a_slice(x):
    out = np.zeros(3)
    out[:] = x
    return out.sum()


def adds_in_place(x):
    out = np.zeros(3)
    out += x
    return out.sum()


def passes_out(x):
    out = np.zeros(3)
    np.exp(x, out=out)
    return out.sum()


def adds_at(x):
    out = np.zeros(3)
    np.add.at(out, [0, 0, 1], x)
    return out.sum()


@pytest.mark.parametrize("transform", [nd.compile, nd.grad])
@pytest.mark.parametrize(
    "function", [assigns_an_element, assigns_a_slice, adds_in_place, passes_out, adds_at]
)
def test_a_write_to_numpys_array(function, transform):
    line = inspect.getsourcelines(function)[1] + 2
    message = f"line {line} of test_replacements.py: .*make `out` with `nd.zeros` in place of"
    with pytest.raises(nd.TraceError, match=message):
        transform(function)(X)


@pytest.mark.parametrize(
    ("function", "missing"),
    [
        (lambda x: np.setdiff1d(x, x), "numpy.setdiff1d"),
        (lambda x: np.polynomial.polynomial.polyval2d(x, x, [[1]]), "polyval2d"),
        (lambda x: np.interp(x, x, x, period=1), "`period=` in numpy.interp"),
        (lambda x: np.unravel_index(np.argmax(x), (3, 1), order="F"), "`order=`"),
        (lambda x: np.add.reduceat(x, [0]), "numpy.add.reduceat"),
        (lambda x: np.spacing(x), "numpy.spacing"),
    ],
)
def test_what_has_no_counterpart_is_named(function, missing):
    with pytest.raises(nd.TraceError, match=rf"line \d+ of .*no counterpart of .*{missing}"):
        nd.compile(function)(X)


@pytest.mark.parametrize(
    "expression", ["scipy.stats.t.ppf(x, 3)", "scipy.linalg.eigh(s, s)", "scipy.linalg.sqrtm(s)"]
)
def test_a_function_of_scipy_without_a_replacement_is_named(expression, tmp_path):
    name = expression.partition("(")[0]
    with pytest.raises(nd.TraceError, match=f"`{name}` takes only NumPy's own arrays"):
        nd.compile(function_of(tmp_path / "first.py", expression))(X)


def test_without_source_there_is_still_a_line():
    function = eval("lambda x: math.exp(x[0])", {"math": math})
    with pytest.raises(nd.TraceError, match=r"line 1 of <string>: .*turned into a Python float"):
        nd.compile(function)(X)
