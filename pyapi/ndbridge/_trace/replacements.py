"""Which line of a traced function cannot be traced, and what to write there instead."""

import ast
import dis
import inspect
import itertools
import linecache
import sys
import traceback
from contextlib import suppress
from pathlib import PurePath
from types import FrameType
from typing import Any

import numpy as np

from ndbridge._interop import numpy_dispatch
from ndbridge._interop.numpy_dispatch import origin_of, public_name
from ndbridge._trace.guards.recorder import unwatched

_LIBRARIES = ("ndbridge", "numpy", "scipy")
# For scipy.stats. {z} is the first argument less `loc`, over `scale`; {0} and {1} are the shapes.
_DISTRIBUTIONS = {
    "norm.cdf": "scipy.special.ndtr({z})",
    "norm.sf": "scipy.special.ndtr(-{z})",
    "norm.logcdf": "scipy.special.log_ndtr({z})",
    "norm.logsf": "scipy.special.log_ndtr(-{z})",
    "norm.pdf": "np.exp(-{z} ** 2 / 2) / np.sqrt(2 * np.pi){over_scale}",
    "norm.logpdf": "-({z} ** 2 + np.log(2 * np.pi)) / 2{less_log_scale}",
    "norm.ppf": "scipy.special.ndtri({x}){rescaled}",
    "norm.isf": "-scipy.special.ndtri({x}){rescaled}",
    "t.cdf": "scipy.special.stdtr({0}, {z})",
    "t.sf": "scipy.special.stdtr({0}, -{z})",
    "chi2.cdf": "scipy.special.chdtr({0}, np.maximum({z}, 0))",
    "chi2.sf": "scipy.special.chdtrc({0}, np.maximum({z}, 0))",
    "gamma.cdf": "scipy.special.gammainc({0}, np.maximum({z}, 0))",
    "gamma.sf": "scipy.special.gammaincc({0}, np.maximum({z}, 0))",
    "beta.cdf": "scipy.special.betainc({0}, {1}, np.clip({z}, 0, 1))",
    "t.logpdf": "-({0} + 1) / 2 * np.log1p({z} ** 2 / {0}) - np.log({0}) / 2"
    " - scipy.special.betaln({0} / 2, 0.5){less_log_scale}",
    "expon.cdf": "-np.expm1(-np.maximum({z}, 0))",
    "lognorm.cdf": "scipy.special.ndtr(np.log(np.maximum({z}, 0)) / {0})",
    "logistic.cdf": "scipy.special.expit({z})",
    "logistic.ppf": "scipy.special.logit({x}){rescaled}",
}
_OTHER_NAMES = {
    "builtins.float": "nd.asarray",
    "builtins.max": "np.maximum",
    "builtins.min": "np.minimum",
    "math.erf": "nd.erf",
    "math.erfc": "nd.erfc",
    "math.gamma": "nd.special.gamma",
    "math.lgamma": "nd.special.gammaln",
    "numpy.asanyarray": "nd.asarray",
    "numpy.ascontiguousarray": "nd.asarray",
    "numpy.float64": "nd.asarray",
    "scipy.integrate.trapezoid": "np.trapezoid",
    "scipy.signal.convolve": "np.convolve",
    "scipy.signal.fftconvolve": "np.convolve",
}
# Whose functions ndbridge has under the same names.
_LIKE = {
    "math": "numpy",
    "scipy.fft": "numpy.fft",
    "scipy.linalg": "numpy.linalg",
}


def _is_in_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def users_frame() -> FrameType | None:
    """The innermost of the traced function's own, if it has one."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_name != "tracing":
        if not _is_in_library(frame.f_globals.get("__name__", "")):
            return frame
        frame = frame.f_back
    return None


def location(frame: FrameType) -> str:
    return f"line {frame.f_lineno} of {PurePath(frame.f_code.co_filename).name}"


def _running(frame: FrameType) -> tuple[str, ast.AST | None]:
    """The instruction's name, and its expression or statement if the source can be had."""
    code = frame.f_code
    steps = itertools.takewhile(lambda x: x.offset <= frame.f_lasti, dis.get_instructions(code))
    *_, step = steps
    with suppress(SyntaxError, TypeError, IndexError, ValueError):
        positions: Any = step.positions  # it, or any of them, may be None
        first, last, start, end = positions
        lines = linecache.getlines(code.co_filename, frame.f_globals)[first - 1 : last]
        parts = [line.encode() for line in lines]
        parts[-1] = parts[-1][:end]
        text = b"".join(parts)[start:].decode()
        is_statement = step.opname == "BINARY_OP" and step.argrepr.endswith("=")
        if is_statement:
            return "STORE_SUBSCR", ast.parse(text).body[0]
        return step.opname, ast.parse(f"({text})", mode="eval").body
    return step.opname, None


def _value_of(node: ast.AST, frame: FrameType) -> Any:
    """Of a dotted name, or else None."""
    if isinstance(node, ast.Attribute):
        owner = _value_of(node.value, frame)
        is_safe = inspect.ismodule(owner) or _is_in_library(type(owner).__module__)
        return (getattr if is_safe else inspect.getattr_static)(owner, node.attr, None)
    if not isinstance(node, ast.Name):
        return None
    scopes = frame.f_locals, frame.f_globals, frame.f_builtins
    return next((scope[node.id] for scope in scopes if node.id in scope), None)


def _operand(node: ast.AST) -> str:
    is_whole = isinstance(node, ast.Name | ast.Constant | ast.Attribute | ast.Subscript | ast.Call)
    return ast.unparse(node) if is_whole else f"({ast.unparse(node)})"


def _for_distribution(call: ast.Call, method: Any) -> str | None:
    distribution = method.__self__
    if not (form := _DISTRIBUTIONS.get(f"{getattr(distribution, 'name', '')}.{method.__name__}")):
        return None
    shapes = distribution.shapes.split(", ") if distribution.shapes else []
    given = dict(zip(["x", *shapes, "loc", "scale"], map(_operand, call.args), strict=False))
    given |= {"x" if x.arg == "q" else str(x.arg): _operand(x.value) for x in call.keywords}
    if not given.keys() >= {"x", *shapes}:
        return None

    def using(name: str, text: str) -> str:
        return text.format(given[name]) if name in given else ""

    z = f"({given['x']} - {given['loc']})" if "loc" in given else given["x"]
    formula = form.format(
        *map(given.get, shapes),
        x=given["x"],
        z=f"({z} / {given['scale']})" if "scale" in given else z,
        over_scale=using("scale", " / {}"),
        less_log_scale=using("scale", " - np.log({})"),
        rescaled=using("scale", " * {}") + using("loc", " + {}"),
    )
    return _operand(ast.parse(formula, mode="eval").body)


def _arguments(call: ast.Call, function: Any) -> dict[str, str]:
    """By name, with the defaults. Where a `*` or a `**` hides some, there are none."""
    named = {str(each.arg): _operand(each.value) for each in call.keywords}
    if "None" in named or any(isinstance(each, ast.Starred) for each in call.args):
        return {}
    parameters = inspect.signature(function).parameters
    defaults = {name: repr(each.default) for name, each in parameters.items()}
    return defaults | dict(zip(parameters, map(_operand, call.args), strict=False)) | named


def _for_linalg(name: str, given: dict[str, str]) -> str | None:
    """SciPy's defaults and extra arguments differ from NumPy's."""

    def negated(flag: str) -> str:
        return {"True": "False", "False": "True"}.get(given[flag], f"not {given[flag]}")

    match name, given:
        case "cholesky", {"a": a}:
            return f"np.linalg.cholesky({a}, upper={negated('lower')})"
        case "cho_factor", {"a": a, "lower": lower}:
            return f"(np.linalg.cholesky({a}, upper={negated('lower')}), {lower})"
        case "cho_solve", {"c_and_lower": factor, "b": b}:
            return f"nd.linalg.cho_solve(*{factor}, {b})"
        case "lu_solve", {"lu_and_piv": factors, "b": b, "trans": trans}:
            return f"nd.linalg.lu_solve(*{factors}, {b}, {trans})"
        case "solve_triangular", {"a": a, "b": b, "trans": trans, "lower": lower}:
            return f"nd.linalg.{name}({a}, {b}, {trans}, {lower}, {given['unit_diagonal']})"
        case "solve", {"a": a, "b": b, "assume_a": "None" | "'gen'" | "'pos'" | "'sym'"}:
            return f"np.linalg.solve({a}, {b})" if given["transposed"] == "False" else None
        case "qr", {"a": a, "mode": "'full'" | "'economic'" as mode, "pivoting": "False"}:
            return f"np.linalg.qr({a}, {'complete' if 'full' in mode else 'reduced'!r})"
        case "svd", {"a": a, "full_matrices": full, "compute_uv": vectors}:
            return f"np.linalg.svd({a}, {full}, {vectors})"
        case "toeplitz", {"c": c, "r": "None"}:
            steps = f"nd.arange(len({c}))"
            return f"{c}[abs({steps}[:, None] - {steps})]"
    return None


def _for_call(call: ast.Call, frame: FrameType) -> tuple[str, str] | None:
    """What to take out, and what to put in its place."""
    function, written = _value_of(call.func, frame), ast.unparse(call.func)
    owner = getattr(function, "__self__", None)
    home = type(owner).__module__
    if home.startswith("scipy.stats"):
        return (ast.unparse(call), new) if (new := _for_distribution(call, function)) else None
    if home.startswith("numpy.random"):
        return written, f"nd.random.Generator(seed).{function.__name__}"
    if isinstance(owner, np.ndarray) and isinstance(call.func, ast.Attribute):
        return written, f"nd.asarray({ast.unparse(call.func.value)}).{call.func.attr}"
    module, name = origin_of(function)
    module = ".".join(module.split(".")[: 2 if module.startswith("scipy") else None])
    if module == "scipy.linalg" and inspect.isfunction(function):
        if new := _for_linalg(name, _arguments(call, function)):
            return ast.unparse(call), new
        if name == "qr" or len(call.args) + len(call.keywords) > 1 + (name == "lstsq"):
            return None
    if new := _OTHER_NAMES.get(f"{module}.{name}"):
        return written, new
    public = public_name(_LIKE.get(module, module), name)
    return (written, f"nd.{public}") if public else None


@unwatched
def replacement(frame: FrameType) -> str | None:
    """For the code that this frame is running, which has asked for a value that is not known."""
    inner = itertools.takewhile(lambda x: x[0] is not frame, traceback.walk_stack(sys._getframe()))
    if any(each.f_globals is vars(numpy_dispatch) for each, _ in inner):
        return None  # the call is ndbridge's already
    instruction, node = _running(frame)
    if instruction in ("STORE_SUBSCR", "STORE_SLICE"):
        target = getattr(node, "target", node)
        while isinstance(target, ast.Subscript):
            target = target.value
        if target is None or isinstance(_value_of(target, frame), np.ndarray):
            return _for_write("the array" if target is None else f"`{ast.unparse(target)}`")
    change = None
    if isinstance(node, ast.Call):
        outs = [x.value for x in node.keywords if x.arg == "out"]
        if isinstance(getattr(_value_of(node.func, frame), "__self__", None), np.ufunc):
            outs += node.args[:1] * (ast.unparse(node.func).endswith(".at"))
        if outs and isinstance(_value_of(outs[0], frame), np.ndarray):
            return _for_write(f"`{ast.unparse(outs[0])}`")
        change = _for_call(node, frame)
        callee = _value_of(node.func, frame)
        home = str(getattr(getattr(callee, "__self__", callee), "__module__", ""))
        if change is None and home.startswith("scipy"):
            return (
                f"`{ast.unparse(node.func)}` takes only NumPy's own arrays, so write it with "
                "NumPy's functions and the ufuncs of scipy.special"
            )
    elif isinstance(node, ast.Subscript):
        indexed, written = _value_of(node.value, frame), ast.unparse(node.value)
        if indexed is np.c_ or indexed is np.r_:
            join = "np.column_stack" if indexed is np.c_ else "np.hstack"
            change = ast.unparse(node), f"{join}([{ast.unparse(node)[len(written) + 1 : -1]}])"
        elif isinstance(indexed, np.ndarray):
            change = f"{written}[…]", f"nd.asarray({written})[…]"
    return change and f"write `{change[1]}` in place of `{change[0]}`"


def _for_write(array: str) -> str:
    return (
        f"make {array} with `nd.zeros` in place of `np.zeros`, or likewise `nd.empty`, `nd.ones`, "
        "`nd.full` or `nd.array`"
    )


def located(fault: str) -> str:
    return fault if (frame := users_frame()) is None else f"{location(frame)}: {fault}"


def explained(fault: str, general_advice: str) -> str:
    """With its line and its replacement, where those are known."""
    advice = (frame := users_frame()) and replacement(frame)
    return f"{located(fault)}{f'; {advice}' if advice else ''}. {general_advice}"
