"""NumPy's own functions, given NDArrays: they work on views, and give NumPy's results."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import OPS, Length, NDArray, TracedNumber, dispatch, table
from ndbridge._core._array import slow_paths, ufunc_ops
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
# An array's own method calls the function without asking the arguments again.
_call_function = np.empty(0).__array_function__


def _as_views(value: Any) -> Any:
    if (kind := type(value)) is NDArray:
        return value.__array__()
    if kind is tuple or kind is list:
        return kind(map(_as_views, value))
    return value._read("given to NumPy") if kind is TracedNumber else value


def run_function(
    _self: NDArray, function: Any, types: Sequence[type], args: Any, options: dict[str, Any]
) -> Any:
    if function not in _TYPE_QUERIES:
        args = tuple(map(_as_views, args))
        options = options and {name: _as_views(each) for name, each in options.items()}
    others = [kind for kind in types if kind is not NDArray] if len(types) > 1 else ()
    return _call_function(function, others, args, options)


def run_ufunc(ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    """Operators stay here. Any other ufunc was asked of NumPy, which gets views."""
    if method == "__call__" and not options:
        if ufunc is np.matmul:
            return table.matmul(*inputs)
        if ufunc in _OPERATORS:
            return dispatch.operate(_OPERATORS[ufunc], *inputs)
    options = {name: _as_views(value) for name, value in options.items()}
    return getattr(ufunc, method)(*_as_views(inputs), **options)


def _ufunc_call(values: tuple[Any, ...], names: tuple[str, ...]) -> Any:
    """The last values are those of the keywords."""
    count = len(values) - len(names)
    return run_ufunc(*values[:count], **dict(zip(names, values[count:], strict=True)))


def _length_ufunc(_self: Length, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if ufunc not in _OPERATORS:
        inputs = tuple(x._pinned() if type(x) is Length else x for x in inputs)
    return run_ufunc(ufunc, method, *inputs, **options)


def _number_ufunc(
    _self: TracedNumber, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
) -> Any:
    if (op := _OPERATORS.get(ufunc)) in BY_OP and method == "__call__" and not options:
        numbers = [x[()] if type(x) is np.ndarray and not x.shape else x for x in inputs]
        if (result := operate(op, *numbers)) is not NotImplemented:
            return result
    return run_ufunc(ufunc, method, *inputs, **options)


slow_paths["ufunc_call"] = _ufunc_call
ufunc_ops.update({ufunc: OPS[op].number for ufunc, op in _OPERATORS.items()})
ufunc_ops[np.matmul] = OPS["matmul"].number
Length.__array_ufunc__ = _length_ufunc  # type: ignore[attr-defined]
TracedNumber.__array_ufunc__ = _number_ufunc  # type: ignore[attr-defined]
