"""Every function of the engine's table, as Python has it, on arguments that its entry suggests."""

import inspect
import pickle
import random

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._core import table
from ndbridge._core.abi import check, ffi, lib, text

REFUSALS = (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError, MemoryError)
SHAPES = [(), (0,), (1,), (3,), (3,), (3,), (3, 3), (3, 3), (3, 4), (3, 0), (3, 3, 3), (1, 3, 3, 3)]
DTYPES = ["bool", "int8", "int64", "uint64", "float32", "float32", "float64", "float64"]
DTYPES += ["complex64"]
INTEGERS = [*[0, 1, 1, 2, 3, -1] * 5, -2, -4, 7, 2**62, -(2**63), 2**64]
NUMBERS = [0, 1, 2, -1, 0.5, 0.25, -2.5, True, 300, np.float32(1.5), np.int8(2), np.nan, np.inf]
# Their results have no values, or a shape or a Python type that depends on the values.
NOT_COMPILED = [
    "allclose",
    "arange",
    "argwhere",
    "array_equal",
    "bincount",
    "empty",
    "empty_like",
    "flatnonzero",
    "geomspace",
    "histogram",
    "linspace",
    "logspace",
    "nonzero",
    "repeat",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unravel_index",
]
TEXTS = {
    "approximate": ["tanh"],
    "indexing": ["ij"],
    "method": ["lower", "higher", "nearest", "midpoint"],
    "mode": ["edge", "reflect", "symmetric", "wrap", "same", "full", "valid", "complete"],
    "norm": ["ortho", "forward"],
    "p": ["fro", "nuc", 1, -1, 2, -2, np.inf],
    "ord": ["fro", "nuc", 0, 1, -1, 2, 3.5, np.inf, -np.inf],
    "side": ["right"],
    "trans": ["N", "T", "C", 0, 1, 2],
    "UPLO": ["L", "U"],
    "subscripts": ["i", "ii", "ij,j", "...i,...i->...", "ij,jk,k->i", "i...->...i", "ii->i", "->"],
}


def entries():
    for number in range(lib.ndb_function_count()):
        info = ffi.new("ndb_function_info*")
        check(lib.ndb_function_describe(number, info))
        if (group := text(info.group)) in ("", "linalg", "blas", "fft", "special"):
            yield f"{group}.{text(info.name)}".lstrip("."), info


ENTRIES = dict(entries())


def public_function(name):
    group, _, name = name.rpartition(".")
    return getattr(getattr(nd, group) if group else nd, name)


def function_named(name):
    """The table's own, where the public one wraps it to take NumPy's other arguments."""
    group, _, name = name.rpartition(".")
    return getattr(getattr(table, group) if group else table, name)


class Arguments:
    """Mostly alike in shape and dtype, so that many calls succeed."""

    def __init__(self, choose):
        self.choose = choose
        self.shape, self.dtype = choose.choice(SHAPES), choose.choice(DTYPES)

    def array(self):
        choose = self.choose
        shape = self.shape if choose.random() < 0.6 else choose.choice(SHAPES)
        dtype = np.dtype(self.dtype if choose.random() < 0.7 else choose.choice(DTYPES))
        pool = [
            0,
            1,
            1,
            2,
            *[-1] * (dtype.kind in "if"),
            *[0.25, 0.1, np.nan] * (dtype.kind == "f"),
            *[0.25j, -1 + 0.1j, np.nan] * (dtype.kind == "c"),
        ]
        values = np.reshape(choose.choices(pool, k=int(np.prod(shape))), shape[::-1]).astype(dtype)
        return nd.array(values).T if choose.random() < 0.3 else nd.array(values.T)

    def integers(self):
        if self.choose.random() < 0.5:
            return self.choose.choice(INTEGERS)
        return tuple(self.choose.choices(INTEGERS, k=self.choose.choice([0, 1, 2, 2, 3])))

    def value(self, parameter):
        choose = self.choose
        match parameter.takes:
            case lib.NDB_TAKES_ARRAY | lib.NDB_TAKES_OPERAND | lib.NDB_TAKES_FILL:
                return self.array() if choose.random() < 0.85 else choose.choice(NUMBERS)
            case lib.NDB_TAKES_TARGET:
                return self.array()
            case lib.NDB_TAKES_ARRAYS:
                return [self.array() for _ in range(choose.choice([0, 1, 1, 2, 2, 3]))]
            case lib.NDB_TAKES_NUMBER | lib.NDB_TAKES_REAL:
                return choose.choice(NUMBERS)
            case lib.NDB_TAKES_INTEGER:
                return choose.choice(INTEGERS)
            case lib.NDB_TAKES_INTEGERS:
                return self.integers()
            case lib.NDB_TAKES_LISTS:
                lists = [self.integers() for _ in range(choose.choice([0, 1, 2, 2]))]
                return lists if parameter.passed == lib.NDB_VARIADIC or lists else self.integers()
            case lib.NDB_TAKES_FLAG:
                return choose.random() < 0.5
            case lib.NDB_TAKES_DTYPE:
                return choose.choice(DTYPES)
            case lib.NDB_TAKES_DEVICE:
                return "cpu"
        return choose.choice(TEXTS[text(parameter.name)] * 4 + ["?"])

    def for_call(self, info):
        args, kwargs = [], {}
        for parameter in info.parameters[0 : info.parameter_count]:
            if parameter.passed == lib.NDB_VARIADIC:
                args += self.value(parameter)
            elif not parameter.default_text and parameter.passed != lib.NDB_BY_NAME:
                args.append(self.value(parameter))
            elif not parameter.default_text or self.choose.random() < 0.4:
                if parameter.passed == lib.NDB_BY_POSITION:
                    args.append(self.value(parameter))
                else:
                    kwargs[text(parameter.name)] = self.value(parameter)
        return args, kwargs


def described(result):
    if isinstance(result, list | tuple):
        return list(map(described, result))
    return (
        (result.dtype, result.shape, repr(result.tolist())) if hasattr(result, "dtype") else result
    )


@pytest.mark.parametrize("name", ENTRIES)
def test_any_arguments_give_a_refusal_or_what_compiling_gives(name):
    choose, function, info = random.Random(name), function_named(name), ENTRIES[name]
    writes = lib.NDB_TAKES_TARGET in [
        each.takes for each in info.parameters[0 : info.parameter_count]
    ]
    succeeded = 0
    for _ in range(4000):
        args, kwargs = Arguments(choose).for_call(info)
        is_pure = not writes or (not name.startswith("blas") and "out" not in kwargs)
        try:
            result = function(*args, **kwargs)
        except REFUSALS:
            continue
        succeeded += 1
        if is_pure and succeeded <= 6 and name not in NOT_COMPILED:
            compiled = nd.compile(lambda *given: function(*given, **kwargs))  # noqa: B023
            assert described(compiled(*args)) == described(result), (args, kwargs)
        if succeeded == 100:
            break
    assert succeeded > 0


@pytest.mark.parametrize("name", ENTRIES)
def test_it_has_a_signature_a_description_and_a_public_home(name):
    function = public_function(name)
    assert inspect.signature(function).parameters
    assert function.__doc__.rstrip().endswith(".")
    assert "._" not in function.__module__
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nd.sum(), r"sum\(\) is missing its argument 'x'"),
        (lambda x: nd.sum(x, 0, None), r"sum\(\) takes at most 2 positional arguments, got 3"),
        (lambda x: x.sum(0, None), r"sum\(\) takes at most 2 positional arguments, got 3"),
        (lambda x: nd.sum(x=x), r"sum\(\) got an unexpected keyword argument 'x'"),
        (lambda x: nd.sum(x, axes=0), r"sum\(\) got an unexpected keyword argument 'axes'"),
        (lambda x: nd.sum(x, 0, axis=0), r"sum\(\) got multiple values for argument 'axis'"),
        (lambda x: nd.sum(x, "0"), "sum: axis: "),
        (lambda x: nd.sum(None), "sum: x: .*NoneType"),
        (
            lambda x: nd.exp(x, out=[0.0]),
            "exp: `out` is updated in place, so it must be an NDArray",
        ),
        (lambda x: nd.einsum(x, x), "einsum: subscripts: expected text"),
        (lambda x: nd.NDArray.sum([1.0]), "NDArray"),
    ],
)
def test_a_wrong_call_names_the_function_and_the_parameter(call, message):
    with pytest.raises(TypeError, match=message):
        call(nd.ones(1))


def test_a_method_does_not_ask_for_its_array():
    assert list(inspect.signature(nd.ones(1).sum).parameters) == ["axis", "dtype", "keepdims"]
    assert list(inspect.signature(nd.ones(1).dot).parameters) == ["x2"]


def test_a_refusal_names_the_function_and_not_the_op_that_met_it():
    with pytest.raises(IndexError, match=r"^take: index 7 is out of range"):
        nd.take(nd.ones(3), [7])
    with pytest.raises(IndexError, match=r"^index 7 is out of range"):
        nd.ones(3)[[7]]


@pytest.mark.parametrize("kind", range(-1, lib.NDB_VALUE_DEFAULT + 2))
def test_another_binding_may_pass_a_value_of_any_kind(kind):
    result = ffi.new("ndb_value*")
    for number in range(lib.ndb_function_count()):
        values = [{"kind": kind, "dtype": lib.NDB_NO_DTYPE}] * 3
        for count in range(4):
            status = lib.ndb_function_call(number, values, count, ffi.NULL, result)
            assert status not in (lib.NDB_INTERNAL_ERROR, lib.NDB_RECORDER_FAILED)
            if status == lib.NDB_OK:
                is_list = result.kind == lib.NDB_VALUE_LIST
                for each in result.items[0 : result.count] if is_list else [result]:
                    lib.ndb_array_release(
                        each.array if each.kind == lib.NDB_VALUE_ARRAY else ffi.NULL
                    )
                lib.ndb_list_free(result)


def test_a_list_that_empties_itself_while_it_is_read():
    class Emptying:
        def __index__(self):
            shape.clear()
            return 2

    shape = [Emptying(), *range(1000, 1002)]
    assert nd.empty(shape).shape == (2, 1000, 1001)


FUSED = {
    "round": lambda x, y: nd.round(x, 2),
    "round to tens": lambda x, y: nd.round(x * 100, -1),
    "nan_to_num": lambda x, y: nd.nan_to_num(x, nan=7, neginf=y[0, 0]),
    "gelu": lambda x, y: nd.gelu(x, approximate="tanh"),
    "isclose": lambda x, y: nd.isclose(y, x, 0.5, equal_nan=True),
    "isclose to a row": lambda x, y: nd.isclose(y.astype("int8"), x[0], atol=nd.Float64(1)),
    "nanvar": lambda x, y: nd.nanvar(x, 0),
    "nanmax": lambda x, y: nd.nanmax(x, 1),
    "nanmin": lambda x, y: nd.nanmin(x, 1),
    "logsumexp": lambda x, y: nd.logsumexp(x, 1),
    "var": lambda x, y: nd.var(y, 0),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FUSED)
def test_a_formula_run_in_one_pass_gives_what_its_ops_do(name, dtype, rng):
    """Under `grad`, each op runs by itself."""
    x, y = rng.standard_normal((2, 301, 9)).astype(dtype).transpose(0, 2, 1)
    x[rng.random(x.shape) < 0.1] = np.nan
    x[1, :4], x[2], x[3] = [np.inf, -np.inf, 1e30, -0.0], np.nan, -np.inf
    x, y, by_ops = nd.asarray(x), nd.asarray(y), []
    nd.grad(lambda a, b: by_ops.append(FUSED[name](a, b)) or b.sum(), (0, 1))(x, y)
    assert described(FUSED[name](x, y)) == described(by_ops[0])


def test_millions_of_empty_parts_are_refused():
    with pytest.raises(ValueError, match="cannot be split into 4294967296 parts"):
        nd.array_split(nd.ones(2), 2**32)
