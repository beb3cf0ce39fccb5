"""Records a call of one of the engine's functions as one node, which it repeats for each shape."""

import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ndbridge._core import DType, Length, NDArray, TracedNumber, any_traced, as_dtype, settled
from ndbridge._core import slow_paths as converters
from ndbridge._core._array import slow_paths
from ndbridge._core.abi import check, ffi, lib, text
from ndbridge._core.conversion import asarray
from ndbridge._core.devices import NAMES as DEVICES
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import BY_CODE
from ndbridge._core.recording import NeedsValuesError, active, before_write
from ndbridge._trace.examples import Inferred, inferred, sample_of
from ndbridge._trace.graph import CALL, NUMBER, PARAMETER, RESULT, Node
from ndbridge._trace.lengths import TAKES_APART, reason, word
from ndbridge._trace.narrowing import is_constant
from ndbridge._trace.rules import is_complex
from ndbridge._trace.symbols import Memory, Symbol
from ndbridge._trace.text import NAMES, Script, Writer, type_text
from ndbridge._trace.tracer import Trace

# These apply the same ops at any length, and a convolution must stay one to have its norm folded.
_LENGTH_BLIND = ("conv", "batch_norm", "matmul")
_TRANSFORMS = ("internal.value_and_grad", "internal.vmap", "internal.jacobian")


class _Function(NamedTuple):
    name: str
    takes: Mapping[str, int]  # by parameter
    gives: int
    record: str
    is_length_blind: bool


@functools.cache
def _function(number: int) -> _Function:
    info = ffi.new("ndb_function_info*")
    check(lib.ndb_function_describe(number, info))
    name = ".".join(filter(None, map(text, (info.group, info.name))))
    takes = {text(each.name): each.takes for each in info.parameters[0 : info.parameter_count]}
    return _Function(
        name, takes, info.gives, text(info.record), info.op >= 0 or name in _LENGTH_BLIND
    )


def _leaves(value: Any, depth: int = 0) -> list[Any]:
    if type(value) is slice:
        return [value.start, value.stop, value.step]
    if isinstance(value, list | tuple) and depth < lib.NDB_MAX_RANK:
        return [leaf for item in value for leaf in _leaves(item, depth + 1)]
    return [value]


def lengths_in(array: NDArray, guesses: Sequence[int] = ()) -> list[Any]:
    """Its elements in row-major order, as free lengths if it is traced.

    Where the data decides them, `guesses` are the examples for the first few.
    """
    if not array._is_traced:
        return list(array.ravel().tolist())
    inner = active.innermost
    trace = inner if inner is not None and inner.is_body else array._symbol.trace
    if not guesses and not is_constant(array) and (sample := sample_of(array)) is not None:
        guesses = sample.ravel().tolist()
    examples = [*guesses, *[trace.guess] * array.size][: array.size]
    return [trace.lengths.element(array, *each) for each in enumerate(examples)]


class _Call:
    """Turns arguments into words, as the C type turns them into the ABI's values."""

    def __init__(self, trace: Trace, function: _Function, given: Mapping[str, Any]) -> None:
        self.trace = trace
        self.operands: list[Any] = []  # arrays and free lengths
        self.scripts: list[Script] = []
        self.writes = any(
            function.takes[name] == lib.NDB_TAKES_TARGET and value is not None
            for name, value in given.items()
        )
        words = {}
        for name, value in given.items():
            takes = function.takes[name]
            if takes == lib.NDB_TAKES_DEVICE:
                trace.ask_for(DEVICES[device_code(value)])
            elif value is None and takes != lib.NDB_TAKES_KEY:
                words[name] = "None"
            elif takes == lib.NDB_TAKES_FILL:
                words[name] = self._operand(value, takes, _fill_dtype(given))
            else:
                words[name] = self._argument(value, takes)
        listed = [f"{name}={each}" for name, each in words.items()]
        self.words = " ".join([CALL, function.name, *listed, *["narrow"] * trace.narrow_constants])

    def _argument(self, value: Any, takes: int) -> str:
        match takes:
            case lib.NDB_TAKES_ARRAYS:
                return _listed([self._operand(each, lib.NDB_TAKES_ARRAY) for each in value])
            case lib.NDB_TAKES_INTEGER:
                return self._integer(value)
            case lib.NDB_TAKES_INTEGERS | lib.NDB_TAKES_LISTS:
                return self._integers(value, 1 + (takes == lib.NDB_TAKES_LISTS))
            case lib.NDB_TAKES_FLAG:
                return str(bool(value))
            case lib.NDB_TAKES_DTYPE:
                return NAMES[as_dtype(value)]
            case lib.NDB_TAKES_KEY:
                return _listed(list(map(self._index, value if type(value) is tuple else (value,))))
            case lib.NDB_TAKES_TEXT | lib.NDB_TAKES_REAL_OR_TEXT if isinstance(value, str):
                if type(value) is not Script:
                    return f"'{word(value)}"
                self.scripts.append(value)
                return f"{{f{len(self.scripts) - 1}}}"
            case lib.NDB_TAKES_TEXT:
                raise TypeError(f"expected text, got {type(value)!r}")
            case lib.NDB_TAKES_REAL | lib.NDB_TAKES_REAL_OR_TEXT:
                if type(value) is not Length and any_traced(value) and not self.trace.evaluates:
                    (value,) = lengths_in(asarray(value))
                return self._named(value) if type(value) is Length else repr(float(value))
        return self._operand(value, takes)

    def _named(self, value: Any) -> str:
        self.operands.append(value)
        return f"{{{len(self.operands) - 1}}}"

    def _operand(self, value: Any, takes: int, dtype: DType | None = None) -> str:
        if type(value) is Length:
            return self._named(value)
        array = value if isinstance(value, NDArray) else converters.as_operand(value, takes, dtype)
        if isinstance(array, tuple):
            number, code = array
            return repr(number) if code == lib.NDB_NO_DTYPE else f"{BY_CODE[code]}({number!r})"
        if array._is_traced and array._symbol.node.op in (NUMBER, PARAMETER):
            return self._named(Length(array._symbol.trace, array._symbol.node))
        if type(value) is complex or (array._is_traced and array._symbol.is_plain_number):
            return f"plain({self._named(array)})"
        is_list = isinstance(value, list | tuple | range)
        return f"list({self._named(array)})" if is_list else self._named(array)

    def _integer(self, value: Any) -> str:
        is_traced = isinstance(value, NDArray) and value._is_traced
        if is_traced and not value.ndim and value.dtype.kind in "iu" and not self.trace.evaluates:
            (value,) = lengths_in(value)
        if type(value) is Length and isinstance(value, int):
            return self._named(+value)
        return str(operator.index(value))

    def _integers(self, value: Any, depth: int) -> str:
        if isinstance(value, NDArray) and value._is_traced and value.ndim == 1 and depth:
            value = lengths_in(value)
        elif depth and not isinstance(value, int) and getattr(value, "ndim", None) != 0:
            value = converters.as_integers(value)
        if not depth or not isinstance(value, list | tuple):
            return self._integer(value)
        return _listed([self._integers(item, depth - 1) for item in value])

    def _index(self, item: Any) -> str:
        if item is None or item is Ellipsis:
            return "..." if item else "None"
        if type(item) is slice:
            return ":".join("" if x is None else self._integer(x) for x in _leaves(item))
        if type(item) is Length and item.__class__ is int:
            return self._named(item)
        if not isinstance(item, NDArray | np.ndarray | list | tuple | range | bool):
            item = converters.as_index(item)
        return str(item) if type(item) is int else self._operand(item, lib.NDB_TAKES_ARRAY)

    def script(self, types: Sequence[tuple[DType, Any]]) -> Script:
        """The call alone, on its arrays, with each length's example in its place."""
        writer, names, count = Writer(), [], 0
        writer.lines.append("script")
        for operand in self.operands:
            if type(operand) is Length:
                names.append(repr(operand._node.known))
            else:
                names.append(f"x{(count := count + 1)}")
                writer.lines.append(f"input {names[-1]} {type_text(*_example_type(operand))}")
        results = [f"y{at} {type_text(*each)}" for at, each in enumerate(types)]
        words = writer.filled(self.words, names, self.scripts)
        writer.lines += [f"{' '.join(results)} = {words}", *(f"output {x}" for x in results)]
        return Script(writer.text())


def _listed(words: Sequence[str]) -> str:
    return f"[{','.join(words)}]"


def _fill_dtype(given: Mapping[str, Any]) -> DType | None:
    if given.get("dtype") is not None:
        return as_dtype(given["dtype"])
    first = next(iter(given.values()))
    return first.dtype if isinstance(first, NDArray) else None


def _example_type(array: NDArray) -> tuple[DType, Any]:
    return array.dtype, array._symbol.node.shape if array._is_traced else array.shape


def _inferred_for(call: _Call, arrays: Sequence[NDArray]) -> tuple[list[Inferred], bool]:
    """Where the call reads values, those of the samples are better than a guess."""
    trace, script = call.trace, call.script([(BY_CODE[0], ())])
    examples = [_example(each, not trace.evaluates) for each in arrays]
    guessed: list[Inferred] = []
    failure = None
    try:
        guessed, has_guessed = inferred(script, examples, trace.guess)
        if not has_guessed:
            return guessed, False
    except (ValueError, IndexError) as error:
        failure = error
    sampled = [
        sample_of(x)
        if x.dtype.kind not in "fc" and not is_constant(x) and not call.scripts
        else None
        for x in arrays
    ]
    if all(each is None for each in sampled):
        if failure:
            raise failure
        return guessed, True
    examples = [x if y is None else y for x, y in zip(examples, sampled, strict=True)]
    results = [x._replace(is_known=False) for x in inferred(script, examples, trace.guess)[0]]
    # Samples pass for constants, beside which nothing is narrowed.
    for at, (each, own) in enumerate(zip(results, guessed, strict=False)):
        results[at] = each._replace(example=each.example.astype(own.example.dtype, copy=False))
    return results, True


def _example(array: NDArray, uses_values: bool) -> Any:
    if not uses_values or not is_constant(array):
        return _example_type(array)
    return array._symbol.node.known if array._is_traced else array


def _is_free(value: Any) -> bool:
    return type(value) is Length or (value._is_traced and bool(value._symbol.node.free))


def _memory_of(trace: Trace, base: NDArray) -> Memory:
    if not base._is_traced and trace.made(base) and not base._describe().shared:
        # Writes to it must now be seen, as it has a view.
        trace.array_for(Symbol(trace, trace.node_of(base, base.dtype)), base)
    is_own = base._is_traced and base._symbol.trace is trace
    return base._symbol.memory if is_own else Memory(is_input=True)


def _recorded(call: _Call, function: _Function) -> list[NDArray]:
    trace = call.trace
    arrays = [each for each in call.operands if type(each) is not Length]
    results, has_guessed = _inferred_for(call, arrays)
    types = [(each.example.dtype, each.example.shape) for each in results]
    if trace.evaluates:
        return trace.record_script_call(call.script(types), arrays) if types else []
    traced = [each for each in arrays if each._is_traced]
    is_free = any(map(_is_free, call.operands)) or any(map(is_constant, traced))
    # A loop's results have the types of its operands, whatever it reads.
    has_set_types = call.scripts and function.name not in _TRANSFORMS
    if is_free := is_free or (has_guessed and not has_set_types):
        trace.record_calls()
    words = call.words
    if is_counted := is_free and function.gives in (lib.NDB_GIVES_LIST, lib.NDB_GIVES_TUPLE):
        words += f" '{reason(TAKES_APART)}" * (not call.scripts)
    if not results:  # no node can check that, so every length is pinned
        hash(tuple(getattr(each, "shape", each) for each in call.operands))
        return []
    operands = tuple(
        trace.lengths.node_of(x) if type(x) is Length else trace.node_of(x, x.dtype)
        for x in call.operands
    )
    first, *more = (
        Node(
            RESULT, *types[at], (), {"position": at}, known=each.example if each.is_known else None
        )
        for at, each in enumerate(results)
    )
    if is_free and function.gives != lib.NDB_GIVES_SHAPE:
        first, *more = (replace(x, free=(True,) * len(x.shape)) for x in (first, *more))
    settings = {"words": words, "functions": tuple(call.scripts)}
    node = replace(first, op=CALL, operands=operands, attributes=settings, more_results=tuple(more))
    # The engine drops whichever of an unused call's ops need not run.
    if (is_counted and not call.scripts) or function.name.startswith("linalg."):
        trace.lengths.checks.append(node)
    symbols = []
    for result, (_, _, source, read_only) in zip(node.results(), results, strict=True):
        base = arrays[source] if source >= 0 and not call.writes else None
        read_only = read_only or (base is not None and any_traced(base) and base._symbol.read_only)
        memory = Memory() if base is None or call.scripts else _memory_of(trace, base)
        symbols.append(Symbol(trace, result, memory, read_only=bool(read_only and not call.writes)))
    return list(map(trace.array_for, symbols))


def _recorder_of(function: _Function, given: Mapping[str, Any], is_needed: bool) -> Trace | None:
    """The trace that is to record the call whole, if its ops will not do."""
    leaves = [settled(x) for value in given.values() for x in _leaves(value)]
    traced = [x for x in leaves if any_traced(x)]
    if not traced or (inner := active.innermost) is None:
        return None
    owners = [x._symbol.trace if isinstance(x, NDArray) else x._trace for x in traced]
    trace: Trace = inner if inner.is_body else max(owners, key=lambda trace: trace.level)
    if is_needed or any(type(leaf) is Script for leaf in leaves):
        return trace
    # A batch norm reshapes its statistics, so their length must be fixed.
    statistics = _leaves(list(given.values())[1:]) if function.name == "batch_norm" else []
    reshapes = any(isinstance(x, NDArray) and _is_free(x) for x in statistics)
    if function.name == "matmul":  # and a complex product reshapes its operands
        reshapes = any(map(is_complex, given.values()))
    if function.is_length_blind and not reshapes:
        settings = [v for k, v in given.items() if function.takes[k] > lib.NDB_TAKES_ARRAYS]
        return trace if any_traced(*_leaves(settings)) else None
    has_free = any(type(x) is not TracedNumber and _is_free(x) for x in traced)
    return trace if trace.is_body or has_free else None


def record_call(number: int, given: Mapping[str, Any], failure: NeedsValuesError | None) -> Any:
    """What the function gives, or NotImplemented if the engine is to apply its ops one by one."""
    function = _function(number)
    trace = _recorder_of(function, given, failure is not None)
    if failure is not None:
        if trace is None or function.gives == lib.NDB_GIVES_BOOL:
            raise failure
        for each in active.traces:
            each.refused = None if each.refused == str(failure) else each.refused
        if (inner := active.innermost) is not None and inner.evaluates:
            raise inner.refusal(str(failure), NeedsValuesError)
    if trace is None:
        return NotImplemented
    if function.gives == lib.NDB_GIVES_BOOL:
        raise trace.unreadable("the condition of a Python `if` or `while`")
    for name, value in given.items():
        if function.takes[name] == lib.NDB_TAKES_TARGET and value is not None:
            before_write(value)
    results = _recorded(_Call(trace, function, given), function)
    match function.gives:
        case lib.NDB_GIVES_SHAPE:
            return tuple(lengths_in(results[0]))
        case lib.NDB_GIVES_RECORD:
            return slow_paths["record_class"](function.record)(*results)
        case lib.NDB_GIVES_LIST | lib.NDB_GIVES_TUPLE:
            return results if function.gives == lib.NDB_GIVES_LIST else tuple(results)
    return results[0]


slow_paths["record_call"] = record_call
