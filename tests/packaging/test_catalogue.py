"""The benchmarks' catalogue has a row for all that is public, and its rows are right."""

import ast
import inspect

import numpy as np
import pytest

import ndbridge as nd
from support.catalogue import ROWS, operands

NO_ARRAY_WORK = {
    "constants": "e inf nan newaxis pi",
    "dtypes": "bool float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64",
    "complex dtypes": "complex64 complex128",
    "classes": "DataDesc Float32 Float64 NDArray Primitive",
    "errors and warnings": "linalg.LinAlgError TraceError TraceWarning",
    "settings": "get_num_threads set_num_threads set_cache_limit",
    "facts about the engine": "available_isas isa cached_bytes live_bytes get_library_dir",
    "devices": "devices synchronize trim_memory",
    "files": "load save",
    "transformations of functions": "compile grad value_and_grad stop_gradient",
    "loops and branches": "scan while_loop cond",
    "functions of a whole batch": "vmap jacobian hessian",
    "a generator's state": "random.Generator Generator.seed Generator.state",
}
OTHER_MODULES = {"infer", "jvm", "train", "typing"}

ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.Pow: "pow",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
}
OTHER_OPERATORS = {
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.In: "contains",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
# The functions that call a special method.
PROTOCOLS = {
    **{name: name for name in ("abs", "bool", "complex", "float", "format", "int", "len")},
    "repr": "repr",
    "round": "round",
    "reversed": "reversed",
    "list": "iter",
    "operator.index": "index",
    "copy.copy": "copy",
    "copy.deepcopy": "deepcopy",
    "np.asarray": "array",
    "np.from_dlpack": "dlpack",
}
SPECIAL_METHODS = {
    *(side + name for name in [*ARITHMETIC.values(), "divmod"] for side in ("", "r", "i")),
    *OTHER_OPERATORS.values(),
    *PROTOCOLS.values(),
    *("getitem", "setitem"),
}


def public(owner):
    return [name for name in getattr(owner, "__all__", dir(owner)) if not name.startswith("_")]


def functions():
    """By name, without the functions of `nd.random` that are a generator's methods."""
    found = {name: getattr(nd, name) for name in set(public(nd)) - OTHER_MODULES}
    for title, module in [*found.items()]:
        if inspect.ismodule(module):
            del found[title]
            found |= {f"{title}.{name}": getattr(module, name) for name in public(module)}
    methods = {f"random.{name}" for name in public(nd.random.Generator)}
    return {name: value for name, value in found.items() if name not in methods}


def members():
    special = {f"__{name}__" for name in SPECIAL_METHODS}.intersection(dir(nd.NDArray))
    return {
        *(f"NDArray.{name}" for name in [*public(nd.NDArray), *special]),
        *(f"Generator.{name}" for name in public(nd.random.Generator)),
    }


def subject(node, names):
    """What a statement is there to time: its outermost operation."""

    def special(name, left=None):
        reflected = left and not isinstance(eval(ast.unparse(left), names), nd.NDArray)
        return f"NDArray.__{'r' if reflected else ''}{name}__"

    match node:
        case ast.Expr(inner) | ast.Assign([ast.Name()], inner) | ast.Subscript(ast.Call() as inner):
            return subject(inner, names)
        case ast.Attribute(ast.Call(ast.Attribute(ast.Name("xp"), "finfo" | "iinfo" as name))):
            return name
        case ast.Call(ast.Name("divmod"), [left, _]):
            return special("divmod", left)
        case ast.Call(function) if ast.unparse(function) in PROTOCOLS:
            return special(PROTOCOLS[ast.unparse(function)])
        case ast.Call(function):
            return subject(function, names)
        case ast.Attribute(owner, name):
            if ast.unparse(owner).partition(".")[0] == "xp":
                return ast.unparse(node).removeprefix("xp.")
            return f"{type(eval(ast.unparse(owner), names)).__name__}.{name}"
        case ast.BinOp(left, operator):
            return special(ARITHMETIC[type(operator)], left)
        case ast.AugAssign(_, operator):
            return special("i" + ARITHMETIC[type(operator)])
        case ast.UnaryOp(operator) | ast.Compare(_, [operator]):
            return special(OTHER_OPERATORS[type(operator)])
        case ast.Subscript():
            return special("getitem")
        case ast.Assign([ast.Subscript()]):
            return special("setitem")
    return None


def test_all_that_is_public_has_a_row():
    ours, named = operands.of_ndbridge(operands.SIZES[8]), functions()
    timed = {
        subject(statement, ours.names(row.work))
        for row in ROWS
        for statement in ast.parse(row.work).body
    }
    objects = {id(named[name]) for name in timed & named.keys()}
    aliases = {name for name, value in named.items() if id(value) in objects}
    excused = set(" ".join(NO_ARRAY_WORK.values()).split())
    assert {*named, *members()} - timed - aliases == excused


def test_no_row_is_repeated_or_without_a_peer():
    assert len({row.work for row in ROWS}) == len(ROWS)
    assert [row.work for row in ROWS if len(row.spellings) < 2] == []


@pytest.mark.parametrize("size", [8, 1000])
def test_rows_agree_with_numpy(size):
    ours = operands.of_ndbridge(operands.SIZES[size])
    theirs = operands.of_numpy(operands.SIZES[size])
    for row in ROWS:
        row.check(
            {
                library: (ours if library == "ndbridge" else theirs).answer(code)
                for library, code in row.spellings.items()
                if library != "PyTorch"
            }
        )


def test_rows_in_place_do_not_drift():
    ours = operands.of_ndbridge(operands.SIZES[8])
    for row in ROWS:
        names = ours.names(row.work)
        for name in names.keys() & operands.SCRATCH.keys() - {"ci"}:
            exec(f"for _ in range(300): {row.work}", names)
            sizes = np.abs(np.asarray(names[name]))
            assert np.all((sizes == 0) | ((sizes > 1e-4) & (sizes < 1e4))), row.work
