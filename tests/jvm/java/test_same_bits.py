"""Each Java expression gives what its Python counterpart does: the dtype, shape and bits.

These go through javac's choice of overload, on every dtype. bridge/in_jvm/check_every_function.py
has every function.
"""

import itertools

import numpy as np
import pytest
from PIL import Image

import ndbridge as nd
from ndbridge import blas
from ndbridge._core.op_table import OPS
from support import DTYPES, FLOATS

NAMES = {"nd": nd, "blas": blas, "F32": nd.Float32, "F64": nd.Float64}
EXCEPTIONS = {
    IndexError: "IndexOutOfBoundsException",
    OverflowError: "ArithmeticException",
    ValueError: "IllegalArgumentException",
    TypeError: "IllegalArgumentException",
}
# Where a Java method's name is not the op's in camel case.
JAVA_NAMES = {
    "divide": "div",
    "floor_divide": "floorDiv",
    "remainder": "mod",
    "less": "lesser",
    "less_equal": "lesserEqual",
    "isnan": "isNaN",
    "isinf": "isInf",
    "isfinite": "isFinite",
    "signbit": "signBit",
    "copysign": "copySign",
    "nextafter": "nextAfter",
    "logaddexp": "logAddExp",
}
STATIC = {"maximum", "minimum", "equal", "not_equal", "where"}
NUMBERS = {"3": "3", "-300": "-300", "0.1": "0.1", "new Float32(0.1)": "F32(0.1)"}
NUMBERS["new Float64(0.1)"] = "F64(0.1)"


def java_call(op, *operands):
    first, *others = op.split("_")
    name = JAVA_NAMES.get(op, first + "".join(map(str.title, others)))
    if not hasattr(nd, op):
        return f"Special.{name}({', '.join(operands)})"
    if op in STATIC:
        return f"NDArray.{name}({', '.join(operands)})"
    return f"{operands[0]}.{name}({', '.join(operands[1:])})"


def python_name(op):
    return f"nd.{op}" if hasattr(nd, op) else f"nd.special.{op}"


def formulas(arity):
    inner = {"round_scaled", "trigamma", "gamma_density"}  # only `round` and gradients apply them
    return [name for name, op in OPS.items() if op.arity == arity and name not in inner]


def sample(rng, dtype, *shape):
    values = rng.uniform(-5 if np.dtype(dtype).kind in "if" else 0, 5, shape)
    return np.asarray(values > 2 if dtype == "bool" else values).astype(dtype)


def in_place(op, target, value):
    return getattr(target.copy(), f"__i{op}__")(value)


@pytest.fixture
def check(evaluate):
    """Takes Python's expressions by Java's. Returns Java's results."""

    def run(cases, variable_sets, *, setup="", **names):
        results = evaluate(list(cases), variable_sets, setup=setup)
        compared = dict.fromkeys(cases, 0)
        for variables, java in zip(variable_sets, results, strict=True):
            arrays = {name: nd.asarray(array) for name, array in variables.items()}
            for expression, python in cases.items():
                where = expression, {name: array.dtype for name, array in variables.items()}
                found = java[expression]
                try:
                    expected = np.asarray(eval(python, NAMES | names | arrays))
                except tuple(EXCEPTIONS) as error:
                    kind = next(name for py, name in EXCEPTIONS.items() if isinstance(error, py))
                    expected = f"java.lang.{kind}"
                if isinstance(expected, str) or isinstance(found, str):
                    assert str(found).partition(":")[0] == str(expected), (where, found)
                    continue
                assert (found.dtype, found.shape) == (expected.dtype, expected.shape), where
                assert found.tobytes() == expected.tobytes(), where
                compared[expression] += 1
        assert all(compared.values()), "some expression never has a value"
        return results

    return run


def test_every_pair_of_dtypes(check, rng):
    cases = {java_call(op, "a", "b"): f"{python_name(op)}(a, b)" for op in formulas(2)}
    operators = {"add": "add", "subtract": "sub", "multiply": "mul", "div": "truediv"}
    for java, python in (operators | {"pow": "pow", "mod": "mod"}).items():
        cases[f"a.copy().{java}Inplace(b)"] = f"in_place('{python}', a, b)"
    cases |= {
        "NDArray.power(a, b)": "a ** b",
        "a.copy().set(b)": "a.copy().set(b)",
        "b.copyTo(a.copy())": "b.copy_to(a.copy())",
        "a.asType(b.dtype())": "a.astype(b.dtype)",
        "a.fma(b, a)": "nd.fma(a, b, a)",
        "a.normalize(b, a, b)": "nd._core.dispatch.apply('normalize', a, b, a, b)",
        "a.clip(b, b.add(b))": "nd.clip(a, b, b + b)",
        "NDArray.where(b, a, b)": "nd.where(b, a, b)",
        "NDArray.concatenate(a.at(0), b)": "nd.concat([a[0], b])",
        "NDArray.stack(List.of(a.at(0), b), -1)": "nd.stack([a[0], b], axis=-1)",
        "a.matmul(b)": "a @ b",
        "b.matmul(a.transpose())": "b @ a.T",
        "a.at(1).matmul(b)": "a[1] @ b",
    }
    pairs = list(itertools.product(DTYPES, DTYPES))
    sets = [{"a": sample(rng, a, 2, 9), "b": sample(rng, b, 9)} for a, b in pairs]
    for variables, java in zip(sets, check(cases, sets, in_place=in_place), strict=True):
        expected = variables["a"] + variables["b"]
        np.testing.assert_array_equal(java["a.add(b)"], expected, strict=True)


def test_every_dtype_alone_and_with_each_kind_of_number(check, rng):
    cases = {java_call(op, "a"): f"{python_name(op)}(a)" for op in [*formulas(1), "relu"]}
    for java, python in NUMBERS.items():
        for op in formulas(2):
            if not op.startswith("logical") and (not op.startswith("bitwise") or "." not in java):
                cases[java_call(op, "a", java)] = f"{python_name(op)}(a, {python})"
            if op in STATIC:
                cases[java_call(op, java, "a")] = f"nd.{op}({python}, a)"
        for name, op in {"add": "add", "subtract": "sub", "multiply": "mul"}.items():
            cases[f"a.copy().{name}Inplace({java})"] = f"in_place('{op}', a, {python})"
        for name, op in {"div": "truediv", "pow": "pow", "mod": "mod"}.items():
            cases[f"a.copy().{name}Inplace({java})"] = f"in_place('{op}', a, {python})"
        cases |= {
            f"a.rsubtract({java})": f"nd.subtract({python}, a)",
            f"a.rdiv({java})": f"nd.divide({python}, a)",
            f"a.rmod({java})": f"nd.remainder({python}, a)",
            f"NDArray.power({java}, a)": f"nd.pow({python}, a)",
            f"NDArray.power(a, {java})": f"nd.pow(a, {python})",
            f"a.copy().set({java})": f"a.copy().set({python})",
            f"NDArray.full(a.shape(), {java})": f"nd.full(a.shape, {python})",
        }
    cases |= {
        "a.clip(-1000, 2)": "nd.clip(a, -1000, 2)",
        "a.clip(0.1, 2.7)": "nd.clip(a, 0.1, 2.7)",
        "a.clip(new Float32(0.1), new Float64(2.7))": "nd.clip(a, F32(0.1), F64(2.7))",
        "NDArray.zeros(a.dtype(), 2, 3)": "nd.zeros((2, 3), dtype=a.dtype)",
        "NDArray.ones(a.dtype(), 2)": "nd.ones(2, dtype=a.dtype)",
        "NDArray.arange(a.dtype(), 0.1, 3, 0.7)": "nd.arange(0.1, 3, 0.7, dtype=a.dtype)",
        "NDArray.arange(9, -4, -3)": "nd.arange(9, -4, -3)",
        "NDArray.arange(new Float32(0), new Float32(1), new Float32(0.1))": (
            "nd.arange(F32(0), F32(1), F32(0.1))"
        ),
    }
    check(cases, [{"a": sample(rng, dtype, 9)} for dtype in DTYPES], in_place=in_place)


def test_reductions_views_and_sorting(check, rng):
    cases = {}
    for java in ("sum", "prod", "max", "min", "mean", "any", "all"):
        cases[f"a.{java}()"] = f"nd.{java}(a)"
        cases[f"a.{java}(0, -1)"] = f"nd.{java}(a, (0, -1))"
        cases[f"a.{java}(new int[] {{1}}, true)"] = f"nd.{java}(a, 1, keepdims=True)"
    bounds = [-9, -2, 0, 3, 9]
    for start, stop, step in itertools.product(bounds, bounds, [-2, -1, 1, 3]):
        cases[f"a.sliceAxis(-1, {start}, {stop}, {step})"] = f"a[..., {start}:{stop}:{step}]"
    cases |= {
        "a.variance()": "a.var()",
        "a.std(1)": "a.std(1)",
        "a.std(new int[] {2}, true, 1)": "a.std(2, ddof=1, keepdims=True)",
        "a.norm(1)": "nd._core.dispatch.apply('norm', a, axes=(1,))",
        "a.cumulativeSum(1)": "a.cumsum(1)",
        "a.cumulativeProd(-1)": "a.cumprod(-1)",
        "a.softmax(1)": "nd.softmax(a, axis=1)",
        "a.logSoftmax(1)": "nd.log_softmax(a, axis=1)",
        "a.reshape(-1, 4)": "a.reshape(-1, 4)",
        "a.transpose()": "a.T",
        "a.transpose(1, 2, 0)": "a.transpose(1, 2, 0)",
        "a.swapAxes(-1, 1)": "a.swapaxes(-1, 1)",
        "a.expandDims(-2)": "a[:, :, None]",
        "a.slice(0, 1).squeeze()": "a[:1].squeeze()",
        "a.slice(-1, 5).squeeze(0)": "a[-1:5].squeeze(0)",
        "a.at(-1, 2).broadcastTo(2, 5)": "nd.broadcast_to(a[-1, 2], (2, 5))",
        "a.flip(1)": "a[:, ::-1]",
        "a.sort()": "nd.sort(a)",
        "a.sort(1, true)": "nd.sort(a, 1, descending=True)",
        "a.argsort()": "nd.argsort(a)",
        "a.argsort(0, true)": "nd.argsort(a, 0, descending=True)",
        "a.topK(2).values()": "nd.top_k(a, 2).values",
        "a.topK(2, 1, false).indices()": "nd.top_k(a, 2, axis=1, largest=False).indices",
        "a.argmax()": "a.argmax()",
        "a.argmin()": "a.argmin()",
        "a.argmax(1)": "a.argmax(1)",
        "a.argmin(-1)": "a.argmin(-1)",
        "a.at(0, 0).sort().searchSorted(a, true)": "nd.searchsorted(nd.sort(a[0, 0]), a, 'right')",
        "a.take(NDArray.array(new int[] {-1, 0}), 1)": "a.take([-1, 0], 1)",
        "a.matmul(a.swapAxes(1, 2))": "a @ a.mT",
        "a.matmul(a.at(0, 0))": "a @ a[0, 0]",
        "a.at(0, 0).matmul(a.swapAxes(1, 2))": "a[0, 0] @ a.mT",
    }
    sets = [{"a": sample(rng, dtype, 3, 4, 5)} for dtype in DTYPES]
    check(cases, [*sets, {"a": np.zeros((0, 4, 5))}])


def assigned(array, key, value):
    array = array.copy()
    array[key] = value
    return array


def test_keys_and_the_choice_of_overload(check, rng):
    cases = {
        'a.get("1:, ::2")': "a[1:, ::2]",
        'a.get("..., None, -1")': "a[..., None, -1]",
        "a.get(a.greater(1))": "a[a > 1]",
        "a.get(1, -1)": "a[1, -1]",
        "a.get(new int[] {2, 0})": "a[[2, 0]]",
        'a.get(List.of(0, 2), "1:", new long[] {1, 1})': "a[[0, 2], 1:, [1, 1]]",
        "a.get(new boolean[] {true, false, true})": "a[[True, False, True]]",
        "a.copy().set(a.greater(1), 0)": "assigned(a, a > 1, 0)",
        'a.copy().set("1:, ::2", 2.5)': "assigned(a, np.s_[1:, ::2], 2.5)",
        'a.copy().set(new Object[] {":", new int[] {3}}, a.at(0, 0))': (
            "assigned(a, np.s_[:, [3]], a[0, 0])"
        ),
        "a.quantile(0.9)": "nd.quantile(a, 0.9)",
        "a.percentile(90, 0, 1)": "nd.percentile(a, 90, (0, 1))",
        "a.median(1, true)": "nd.median(a, 1, keepdims=True)",
        "a.clip(null, 2)": "nd.clip(a, None, 2)",
        "a.roll(1, 2)": "nd.roll(a, 1, 2)",
        "a.split(2, 1).get(1)": "nd.split(a, 2, 1)[1]",
        "a.pad(new long[] {1, 2})": "nd.pad(a, (1, 2))",
        "a.histogram(4).counts()": "nd.histogram(a, 4).counts",
        "a.maxPool(2, 1)": "nd.max_pool(a, 2, stride=1)",
        "NDArray.where(a.greater(1), 1, 0.5)": "nd.where(a > 1, 1, 0.5)",
        'NDArray.einsum("ijk,ljk->il", a, a)': "nd.einsum('ijk,ljk->il', a, a)",
        "NDArray.eye(3)": "nd.eye(3)",
        "NDArray.linspace(0, 1, 5)": "nd.linspace(0, 1, 5)",
        "Linalg.norm(a.at(0), 1)": "nd.linalg.norm(a[0], 1)",
    }
    sets = [{"a": sample(rng, dtype, 3, 4, 5)} for dtype in ("bool", "int16", *FLOATS)]
    check(cases, sets, assigned=assigned, np=np)


def test_matrices_transforms_and_edits(check, rng):
    cases = {
        "Linalg.solve(a, a.at(0, 0))": "nd.linalg.solve(a, a[0, 0])",
        "Linalg.svd(a, false).Vh()": "nd.linalg.svd(a, False).Vh",
        "Linalg.pinv(a, 0.1)": "nd.linalg.pinv(a, 0.1)",
        "Linalg.eig(a).eigenvectors()": "nd.linalg.eig(a).eigenvectors",
        "Fft.fft(a, 7)": "nd.fft.fft(a, 7)",
        "Fft.fft(a, 7, 0)": "nd.fft.fft(a, 7, 0)",
        "Fft.fft(a, null, 0)": "nd.fft.fft(a, axis=0)",
        'Fft.rfft(a, null, 1, "ortho")': "nd.fft.rfft(a, axis=1, norm='ortho')",
        "Fft.fftn(a, null, new int[] {0, 2})": "nd.fft.fftn(a, axes=(0, 2))",
        "Fft.dct(a, 3, null, 1)": "nd.fft.dct(a, 3, axis=1)",
        "Special.betainc(2, 3, a)": "nd.special.betainc(2, 3, a)",
        "a.delete(1, 0)": "nd.delete(a, 1, 0)",
        "a.insert(1, 2.5)": "nd.insert(a, 1, 2.5)",
        "a.insert(1, 2, 0)": "nd.insert(a, 1, 2, 0)",
    }
    sets = [{"a": sample(rng, dtype, 3, 4, 4)} for dtype in ("int16", *FLOATS)]
    check(cases, [*sets, {"a": sets[1]["a"] + 1j * sets[2]["a"]}])


def test_an_image_is_resized_as_by_pillow(check, rng):
    def resized(pixels, size, *how):
        return Image.fromarray(np.asarray(pixels)).resize(size, *how)

    cases = {
        "a.resizeImage(5, 12)": "resized(a, (12, 5))",
        'a.resizeImage(4, 3, "lanczos")': "resized(a, (3, 4), filters.LANCZOS)",
    }
    pixels = rng.integers(0, 256, (9, 7, 3), "uint8")
    check(cases, [{"a": pixels}], resized=resized, filters=Image.Resampling)


def test_blas(check, rng):
    cases = {
        "Blas.scal(0.1, x.copy())": "blas.scal(0.1, x.copy())",
        "Blas.axpy(0.1, x, a.at(0).copy())": "blas.axpy(0.1, x, a[0].copy())",
        "Blas.asum(a)": "blas.asum(a)",
        "Blas.nrm2(a)": "blas.nrm2(a)",
        "Blas.dot(x, a.at(1))": "blas.dot(x, a[1])",
        "Blas.ger(0.1, y, x, a.copy())": "blas.ger(0.1, y, x, a.copy())",
        "Blas.gemv(0.1, a, x)": "blas.gemv(0.1, a, x)",
        "Blas.gemv(0.1, a, x, 0.3, y.copy().flip(0))": "blas.gemv(0.1, a, x, 0.3, y.copy()[::-1])",
        "Blas.gemm(0.1, a.transpose(), a)": "blas.gemm(0.1, a, a, trans_a=True)",
        "Blas.gemm(0.1, y.broadcastTo(5, 5), a, 0.3, a.copy())": (
            "blas.gemm(0.1, nd.broadcast_to(y, (5, 5)), a, 0.3, a.copy())"
        ),
    }
    sets = [
        {"a": sample(rng, matrix, 5, 7), "x": sample(rng, vector, 7), "y": sample(rng, vector, 5)}
        for matrix, vector in itertools.product([*FLOATS, "int32"], FLOATS)
    ]
    check(cases, sets)


def test_a_seed_gives_the_same_draws(check, rng):
    cases = {
        "g.uniform(-1, 0.7, 3, 5)": "g.uniform(-1, 0.7, (3, 5))",
        "g.uniform(DType.FLOAT32, 0.1, 2, 9)": "g.uniform(0.1, 2, 9, dtype='float32')",
        "g.uniform(p, p.add(1))": "g.uniform(p, p + 1)",
        "g.normal(0.1, 2)": "g.normal(0.1, 2)",
        "g.normal(DType.FLOAT32, 0.1, 2, 1001)": "g.normal(0.1, 2, 1001, dtype='float32')",
        "g.normal(p, p)": "g.normal(p, p)",
        "g.bernoulli(0.3, 99)": "g.bernoulli(0.3, 99)",
        "g.bernoulli(p)": "g.bernoulli(p)",
        "g.poisson(40.5, 9)": "g.poisson(40.5, 9)",
        "g.poisson(p)": "g.poisson(p)",
        "g.gamma(0.5, 2, 9)": "g.gamma(0.5, 2, 9)",
        "g.beta(p, p)": "g.beta(p, p)",
        "g.binomial(50, 0.3, 9)": "g.binomial(50, 0.3, 9)",
        "g.integers(-5, 1L << 60, 9)": "g.integers(-5, 2**60, 9)",
        "g.integers(DType.UINT8, 0, 256, 9)": "g.integers(0, 256, 9, 'uint8')",
        "g.permutation(20)": "g.permutation(20)",
        "g.permutation(p, -1)": "g.permutation(p, -1)",
        "g.choice(10, 2, 3)": "g.choice(10, (2, 3))",
        "g.choice(p, new long[] {2}, false, p.at(0), 1)": "g.choice(p, 2, False, p[0], 1)",
        "new Generator(g.state()).normal(0, 1, 3)": "g.normal(0, 1, 3)",
    }
    sets = [{"p": rng.random((4, 9), "float32")}]
    check(cases, sets, setup="var g = new Generator(-5);", g=nd.random.Generator(2**64 - 5))
