"""NumPy's own functions, given NDArrays.

Inside a function that is being traced, they become ndbridge's. Elsewhere they work on views, and
give NumPy's results.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge._core import OPS, Length, NDArray, TracedNumber, any_traced, dispatch, table
from ndbridge._core._array import slow_paths, ufunc_ops
from ndbridge._core.recording import TraceError, active, trace_of
from ndbridge._core.traced_numbers import BY_OP, operate, settled
from ndbridge._interop import numpy_dispatch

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
# On a free length these give the bits that NumPy gives on an int. Its `log` may not.
_EXACT = {np.absolute, np.ceil, np.floor, np.maximum, np.minimum, np.sqrt, np.square}
# These read no values, so they can take a traced array too.
_TYPE_QUERIES = {np.iscomplexobj, np.isrealobj, np.ndim, np.result_type, np.shape, np.size}
_WRITERS = {np.copyto, np.fill_diagonal}
# An array's own method calls the function without asking the arguments again.
_call_function = np.empty(0).__array_function__


def _as_views(value: Any) -> Any:
    if (kind := type(value)) is NDArray:
        return value.__array__()
    if kind is tuple or kind is list:
        return kind(map(_as_views, value))
    return value._read("given to NumPy") if kind is TracedNumber else value


def _leaves(values: Sequence[Any]) -> list[Any]:
    nested = (_leaves(x) if type(x) in (tuple, list) else [settled(x)] for x in values)
    return [leaf for each in nested for leaf in each]


def _dispatched(ours: Callable[[], Any], arguments: Sequence[Any], target: Any) -> Any:
    """What `ours` gives, or NotImplemented if NumPy is to do the work after all."""
    leaves = _leaves(arguments)
    traced = [x for x in leaves if type(x) is not Length and any_traced(x)]
    if not traced and (target is not None or not any(type(x) is NDArray for x in leaves)):
        return NotImplemented
    if not all(x is None or type(x) is NDArray for x in _leaves([target])):
        return NotImplemented  # reading the operands is refused, with advice
    try:
        return ours()
    except (TraceError, np.linalg.LinAlgError):
        raise
    except NotImplementedError as error:
        if not traced:
            return NotImplemented
        first = traced[0]
        trace = trace_of([first]) if type(first) is NDArray else first._trace
        raise trace.unsupported(str(error)) from None
    except (TypeError, ValueError):
        if traced:
            raise
    return NotImplemented


def run_function(
    _self: Any, function: Any, types: Sequence[type], args: Any, options: dict[str, Any]
) -> Any:
    if function not in _TYPE_QUERIES:
        if active.takes_numpy_calls:
            result = _dispatched(
                lambda: numpy_dispatch.call_function(function, args, options),
                [*args, *options.values()],
                args[0] if function in _WRITERS else options.get("out"),
            )
            if result is not NotImplemented:
                return result
        args = tuple(map(_as_views, args))
        options = options and {name: _as_views(each) for name, each in options.items()}
    others = [x for x in types if x not in (NDArray, TracedNumber)] if len(types) > 1 else ()
    return _call_function(function, others, args, options)


def run_ufunc(ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    if method == "__call__" and not options:  # operators always stay here
        if ufunc is np.matmul:
            return table.matmul(*inputs)
        if ufunc in _OPERATORS:
            return dispatch.operate(_OPERATORS[ufunc], *inputs)
    if active.takes_numpy_calls:
        result = _dispatched(
            lambda: numpy_dispatch.call_ufunc(ufunc, method, inputs, options),
            [*inputs, *options.values()],
            inputs[0] if method == "at" else options.get("out"),
        )
        if result is not NotImplemented:
            return result
    inputs = tuple(x._pinned() if type(x) is Length else x for x in inputs)
    options = {name: _as_views(value) for name, value in options.items()}
    return getattr(ufunc, method)(*_as_views(inputs), **options)


def _ufunc_call(values: tuple[Any, ...], names: tuple[str, ...]) -> Any:
    """The last values are those of the keywords."""
    count = len(values) - len(names)
    return run_ufunc(*values[:count], **dict(zip(names, values[count:], strict=True)))


def _length_ufunc(_self: Length, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if ufunc in _EXACT and method == "__call__" and not options:
        return numpy_dispatch.call_ufunc(ufunc, method, inputs, options)
    return run_ufunc(ufunc, method, *inputs, **options)


def _number_ufunc(
    _self: TracedNumber, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
) -> Any:
    """Among numbers, a program has NumPy do the work at each call, as it has Python's operators."""
    op = _OPERATORS.get(ufunc, "")
    numbers = [x[()] if type(x) is np.ndarray and not x.shape else settled(x) for x in inputs]
    is_followed = any(type(x) is TracedNumber and x._trace.evaluates for x in numbers)
    if method == "__call__" and not options and (op in BY_OP or not is_followed):
        function = BY_OP.get(op, ufunc)
        if ufunc.nout == 1 and (result := operate(op, function, *numbers)) is not NotImplemented:
            return result
    return run_ufunc(ufunc, method, *inputs, **options)


slow_paths["ufunc_call"] = _ufunc_call
ufunc_ops.update({ufunc: OPS[op].number for ufunc, op in _OPERATORS.items()})
ufunc_ops[np.matmul] = OPS["matmul"].number
Length.__array_ufunc__ = _length_ufunc  # type: ignore[attr-defined]
TracedNumber.__array_ufunc__ = _number_ufunc  # type: ignore[attr-defined]
TracedNumber.__array_function__ = run_function  # type: ignore[attr-defined]
