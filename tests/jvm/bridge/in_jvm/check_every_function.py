"""Java has each of Python's functions, and every overload gives Python's dtype, shape and bits.

Overloads are found by reflection, and their arguments are matched to Python's by name. So a new
function needs nothing here, unless the usual samples do not suit it.
"""

import inspect
import numbers

import jpype
import numpy as np
import pytest

import ndbridge as nd
from jvm.bridge.in_jvm.java import JavaArray, lang, nothing_leaks
from ndbridge import jvm
from ndbridge._core import table
from ndbridge._functions import aliases
from support import assert_same_bits

Generator, Device = (jpype.JClass(f"org.ndbridge.{name}") for name in ["Generator", "Device"])
MODULES = {
    jpype.JClass(f"org.ndbridge.{name.title()}"): name
    for name in ["linalg", "blas", "fft", "special"]
}
Modifier = jpype.JClass("java.lang.reflect.Modifier")
# What Java does by another name.
RENAMED = {"asarray": "array", "fill": "set", "item": "toPrimitive", "T": "transpose"}
RENAMED |= {"mT": "matrixTranspose", "tolist": "toDoubleMatrix", "conjugate": "conj"}
OLDER_NAMES = {"concat": "concatenate", "divide": "div", "floor_divide": "floordiv", "pow": "power"}
OLDER_NAMES |= {
    "less": "lesser",
    "less_equal": "lesserequal",
    "remainder": "mod",
    "var": "variance",
}
NOT_ARRAY_FUNCTIONS = {
    *("compile", "grad", "value_and_grad", "stop_gradient", "from_dlpack", "load", "save"),
    *("can_cast", "finfo", "iinfo", "isdtype", "result_type", "devices", "synchronize"),
    *("available_isas", "cached_bytes", "get_library_dir", "get_num_threads", "isa", "live_bytes"),
    *("set_cache_limit", "set_num_threads", "trim_memory"),
    *("scan", "while_loop", "cond", "vmap", "jacobian", "hessian"),  # Java runs them in saved files
    "next_fast_len",
}
# Python has these only because NumPy does, and they change nothing or repeat another.
NEEDLESS = {"stable", "optimize", "ddof"}

_rng = np.random.default_rng(0)
MATRIX, OTHER = _rng.uniform(0.1, 0.9, (2, 3, 3)).astype("float32")
VECTOR, WHOLE = np.sort(MATRIX[0]), np.array([2, 0, 1])
IMAGE, KERNEL = _rng.random((1, 2, 5, 5), "float32"), _rng.random((2, 2, 2, 2), "float32")
# By Java's type, unless the parameter's name or the function has a sample of its own.
BY_TYPE = {"int": 0, "long": 2, "double": 0.3, "Primitive": nd.Float64(0.3), "boolean": True}
BY_TYPE |= {"int[]": [0], "long[]": [3, 3], "long[][]": [[1, 3], [2, 1]], "int[][]": [[0], [1]]}
BY_TYPE |= {"DType": nd.float32, "Device": "cpu", "List": [MATRIX, OTHER]}
BY_TYPE |= {"NDArray[]": [MATRIX, OTHER], "Long": None}
BY_NAME = {"indices": WHOLE, "sorter": np.arange(3), "axis2": 1, "stop": 7}
BY_NAME |= {"method": "lower", "mode": "constant", "side": "right", "indexing": "ij"}
BY_NAME |= {"approximate": "tanh", "subscripts": "ij,jk", "ord": "fro", "high": 5, "groups": 1}
BY_NAME |= {"destination": 1, "weights": MATRIX, "condition": MATRIX > 0.5}
BY_NAME |= {"norm": "ortho", "UPLO": "U", "trans": "T", "obj": np.array([1]), "rows": WHOLE}
_VECTORS = dict.fromkeys(["x", "x1", "x2", "y", "xp", "fp", "weights", "p"], VECTOR)
_WINDOWS = {"x": IMAGE, "weight": KERNEL, "bias": VECTOR[:2], "padding": [1, 1], "size": [2, 2]}
_WINDOWS |= {"dilation": [1, 2]}
_CHANNELS = dict.fromkeys(["mean", "variance", "weight", "bias"], VECTOR)
_SCALAR = np.array(0.5)
_SIGNALS = {"a": VECTOR, "v": VECTOR[:2], "mode": "same"}
_DEFINITE = MATRIX @ MATRIX.T + np.eye(3, dtype="float32")
_INTEGERS = dict.fromkeys(["x", "x1", "x2"], WHOLE)
# By a function's name, or its first word.
SAMPLES = {
    "bitwise": _INTEGERS,
    "one_hot": _INTEGERS | {"num_classes": 4},
    **dict.fromkeys(["conv", "max_pool", "avg_pool"], _WINDOWS),
    **dict.fromkeys(["batch_norm", "layer_norm"], _CHANNELS | {"axis": -1}),
    **dict.fromkeys(["searchsorted", "cumulative", "average", "dot", "outer"], _VECTORS),
    **dict.fromkeys(["ger", "gemv"], _VECTORS),
    "permute_dims": {"axes": [1, 0]},
    "transpose": {"axes": [1, 0]},
    "interp": _VECTORS | {"x": MATRIX, "left": _SCALAR, "right": _SCALAR},
    "bincount": {"x": WHOLE, "weights": VECTOR},
    "histogram": {"bins": VECTOR, "range": np.array([0.0, 1.0])},
    "meshgrid": {"arrays": [VECTOR, WHOLE]},
    "broadcast_shapes": {"shapes": [[1, 3], [2, 1]]},
    "reshape": {"shape": [9, 1]},
    "squeeze": {"x": MATRIX[:1]},
    "split": {"sections": 3},
    "take_along_axis": {"indices": WHOLE[None]},
    "pad": {"constant_values": _SCALAR},
    "repeat": {"repeats": np.array([2])},
    "matrix_norm": {"ord": 1},
    "roll": {"shift": [1]},
    "suppress": {"boxes": np.sort(_rng.random((3, 4))), "scores": VECTOR, "classes": WHOLE},
    "integers": {"low": WHOLE, "high": WHOLE + 3, "dtype": nd.int16},
    "uniform": {"high": OTHER + 2},
    "choice": {"a": 3, "p": VECTOR},
    "norm": {"axis": [0, 1], "ord": 1},
    **dict.fromkeys(["convolve", "correlate"], _SIGNALS),
    **dict.fromkeys(["vander", "polyfit", "polyval"], _VECTORS | {"w": VECTOR}),
    **{name: {"axes": [1, 0]} for name in ["rot90", *nd.fft.__all__]},
    "cholesky": {"x": _DEFINITE},
    "qr": {"mode": "complete"},
    # `rtol` excludes these.
    "pinv": {"rcond": None},
    "matrix_rank": {"tol": None},
    "cond": {"p": "fro"},
    "digitize": {"bins": VECTOR},
    "insert": {"values": _SCALAR},
    "gradient": {"spacings": [_SCALAR]},
    "select": {"conditions": [MATRIX > 0.5, OTHER > 0.5]},
    "sliding": {"window_shape": [2]},
    "binomial": {"n": 5},
    "multivariate": {"mean": VECTOR, "cov": _DEFINITE, "check_valid": "raise", "method": "eigh"},
}


def plain(name):
    return str(name).replace("_", "").lower()


def public(owner):
    return [name for name in dir(owner) if name[0] != "_"]


def functions_of(module):
    found = {name: getattr(module, name) for name in public(module)}
    return {name: f for name, f in found.items() if callable(f) and not isinstance(f, type)}


def methods_of(java_class):
    found = {}
    for method in java_class.class_.getMethods():
        found.setdefault(plain(method.getName()), []).append(method)
    return found


METHODS = {each: methods_of(each) for each in (JavaArray, Generator, *MODULES)}
DRAWS = set(functions_of(nd.random.Generator)) - {"seed", "shuffle"}
FUNCTIONS = [
    *((JavaArray, name, f) for name, f in functions_of(table).items() if hasattr(nd, name)),
    (JavaArray, "flatten", nd.NDArray.flatten),
    # The table's own, where Python wraps one to give other kinds of result.
    *(
        (java_class, name, getattr(getattr(table, module), name, f))
        for java_class, module in MODULES.items()
        for name, f in functions_of(getattr(nd, module)).items()
        if name != "next_fast_len"
    ),
    *((Generator, name, getattr(nd.random.Generator, name)) for name in sorted(DRAWS)),
]


def test_nothing_is_missing():
    wanted = {
        JavaArray: {*functions_of(nd), *public(nd.NDArray)} - {*public(aliases)},
        **{each: functions_of(getattr(nd, module)) for each, module in MODULES.items()},
        Generator: public(nd.random.Generator),
    }
    for java_class, names in wanted.items():
        needed = {*names} - NOT_ARRAY_FUNCTIONS
        assert not {n for n in needed if plain(RENAMED.get(n, n)) not in METHODS[java_class]}


def sample(function, name, kind, position):
    """The function's own sample, or else the name's, or else the type's: the first that fits."""
    own = SAMPLES.get(function, SAMPLES.get(function.split("_")[0], {}))
    if kind == "NDArray" and own.get(name, ...) is None:
        return None
    usual = BY_TYPE.get(kind, OTHER if position else MATRIX)
    for value in (own.get(name), BY_NAME.get(name), usual):
        if isinstance(value, np.ndarray | list) and kind in ("NDArray", "NDArray[]", "List"):
            return nd.array(value) if kind == "NDArray" else [nd.array(each) for each in value]
        if isinstance(value, list) and np.ndim(value) == kind.count("["):
            return value
        if isinstance(value, numbers.Integral) and kind in ("int", "long", "double", "int[]"):
            return {"double": float(value), "int[]": [value]}.get(kind, value)
        if type(value) is int and kind == "Primitive":
            return nd.Float64(value)
        if value is not None and (kind == "DType" or (kind == "String" and type(value) is str)):
            return value
    return usual


def in_java(value, parameter):
    kind = str(parameter.getType().getSimpleName())
    if kind.endswith("[]"):
        items = list(map(jvm.to_java, value)) if kind == "NDArray[]" else value
        return jpype.JClass(parameter.getType())(items)
    boxes = {"int": lang.Integer, "long": lang.Long, "double": lang.Double, "boolean": lang.Boolean}
    if kind in boxes:
        return boxes[kind](value)
    if value is None:
        return None
    if kind == "Device":
        return Device.CPU
    return value if kind == "String" else jvm.to_java(value.copy() if kind == "NDArray" else value)


def in_python(result):
    if isinstance(result, lang.Record):
        parts = result.getClass().getRecordComponents()
        return [jvm.from_java(getattr(result, str(part.getName()))()) for part in parts]
    if isinstance(result, jpype.JArray):
        return list(result)
    return bool(result) if isinstance(result, lang.Boolean) else jvm.from_java(result)


def call(function, given):
    """Python's call, with its arguments by name."""
    bound = inspect.signature(function).bind_partial()
    bound.arguments.update(given)
    bound.apply_defaults()
    return function(*bound.args, **bound.kwargs)


def compare(name, function, method):
    """Gives the names of Python's parameters that it has, or none if both languages refuse."""
    names = list(inspect.signature(function).parameters)
    in_table = {plain(each): each for each in names} | {"other": "x2"}
    parameters = {in_table[plain(each.getName())]: each for each in method.getParameters()}
    given = {
        key: sample(name, key, str(each.getType().getSimpleName()), names.index(key))
        for key, each in parameters.items()
    }
    receiver = None
    if method.getDeclaringClass() == Generator.class_:
        given["self"], receiver = nd.random.Generator(7), Generator(7)
    elif not Modifier.isStatic(method.getModifiers()):
        given[names[0]] = sample(name, names[0], "NDArray", 0)
        receiver = jvm.to_java(given[names[0]].copy())
    if "out" in given:
        given["out"] = nd.zeros_like(call(function, given | {"out": None}))
    arguments = [in_java(given[key], each) for key, each in parameters.items()]
    try:
        expected = call(function, given)
    except ValueError:
        with pytest.raises(lang.reflect.InvocationTargetException) as refusal:
            method.invoke(receiver, lang.Object[:](arguments))
        assert isinstance(refusal.value.getCause(), lang.IllegalArgumentException)
        return set()
    found = in_python(method.invoke(receiver, lang.Object[:](arguments)))
    pairs = zip(found, expected, strict=True) if isinstance(found, list) else [(found, expected)]
    for one, other in pairs:
        if name.startswith("empty"):
            one, other = nd.zeros_like(one), nd.zeros_like(other)
        assert_same_bits(nd.asarray(one), np.asarray(other))
    return given.keys()


@pytest.mark.parametrize(("java_class", "name", "function"), FUNCTIONS, ids=lambda x: str(x)[-20:])
def test_every_overload_gives_python_s_bits(java_class, name, function):
    java_names = [plain(name), plain(name) + "into", OLDER_NAMES.get(name)]
    reached = set()
    with nothing_leaks():
        for method in (m for each in java_names for m in METHODS[java_class].get(each, [])):
            if str(method.getDeclaringClass().getSimpleName()) == "SortingOps":
                continue  # hand-written, and in test_same_bits.py
            try:
                reached |= compare(name, function, method)
            except Exception as error:
                error.add_note(str(method))
                raise
    unreached = set(inspect.signature(function).parameters) - reached - NEEDLESS
    assert not unreached, "no overload has these, or the function needs an entry in SAMPLES"
