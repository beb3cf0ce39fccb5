"""NumPy's own functions, given NDArrays: they work on views, and give NumPy's results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import NDArray, TracedNumber, dispatch, table
from ndbridge._core.traced_numbers import BY_OP, operate

# NumPy's own operators arrive as these ufuncs when an NDArray is on their right.
_OPERATORS: dict[np.ufunc, str] = {
    np.add: "add",
    np.subtract: "subtract",
    np.multiply: "multiply",
    np.divide: "divide",
    np.floor_divide: "floor_divide",
    np.remainder: "remainder",
    np.power: "pow",
    np.bitwise_and: "bitwise_and",
    np.bitwise_or: "bitwise_or",
    np.bitwise_xor: "bitwise_xor",
    np.left_shift: "bitwise_left_shift",
    np.right_shift: "bitwise_right_shift",
    np.less: "less",
    np.less_equal: "less_equal",
    np.greater: "greater",
    np.greater_equal: "greater_equal",
    np.equal: "equal",
    np.not_equal: "not_equal",
}
# These read no values, so they can take a traced array too.
_TYPE_QUERIES = {np.ndim, np.result_type, np.shape, np.size}


def _as_views(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_as_views, value))
    if type(value) is TracedNumber:
        return value._read("given to NumPy")
    return np.asarray(value) if isinstance(value, NDArray) else value


def run(function: Any, types: Sequence[type], args: Any, options: dict[str, Any]) -> Any:
    if function not in _TYPE_QUERIES:
        args, options = _as_views(args), {name: _as_views(each) for name, each in options.items()}
    # An array's own method calls the function without asking the arguments again.
    others = tuple(kind for kind in types if kind is not NDArray)
    return np.empty(0).__array_function__(function, others, args, options)


def run_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """Operators stay here. Any other ufunc was asked of NumPy, which gets views."""
    if method == "__call__" and not options:
        if ufunc is np.matmul:
            return table.matmul(*inputs)
        if ufunc in _OPERATORS:
            return dispatch.operate(_OPERATORS[ufunc], *inputs)
    options = {name: _as_views(value) for name, value in options.items()}
    return getattr(ufunc, method)(*_as_views(inputs), **options)


def _number_ufunc(
    _self: TracedNumber, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
) -> Any:
    if (op := _OPERATORS.get(ufunc)) in BY_OP and method == "__call__" and not options:
        numbers = [x[()] if type(x) is np.ndarray and not x.shape else x for x in inputs]
        if (result := operate(op, *numbers)) is not NotImplemented:
            return result
    return run_ufunc(ufunc, method, inputs, options)


TracedNumber.__array_ufunc__ = _number_ufunc  # type: ignore[attr-defined]
