"""Reads a node's settings, which are all text, as its operator's signature describes them."""

import re
from collections.abc import Callable
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from ndbridge.infer._importers.mxnet.graph import Node
from ndbridge.infer._importers.mxnet.operators import Operator
from ndbridge.infer._importers.mxnet.operators.table import Bounds, Floats, Ints
from ndbridge.typing import DType

# These steer training, devices, storage or the choice of a kernel, or repeat what the inputs show.
_NO_EFFECT = re.compile(
    r"__\w+__|cudnn_\w+|\w*(ctx_group|lr_mult|wd_mult|force_mirroring|mirror_stage|profiler_scope)"
    r"|workspace|ctx|num_args|is_int|forward_stype|sparse_grad|(min|max)_calib_range"
    r"|momentum|use_global_stats|output_mean_var|ndev|key"
)
# By the numbers that stand for them in files. Half precision widens.
_DTYPES = ("float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool")
_WIDENED = {"float16": "float32", "bfloat16": "float32"}


def _integer(text: str) -> int:
    """Python 2 wrote a long integer with an L."""
    return int(text.removesuffix("L"))


def _boolean(text: str) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[text.lower()]


def _dtype(text: str) -> DType:
    name = _DTYPES[int(text)] if text.isdigit() else _WIDENED.get(text, text)
    return np.dtype(_WIDENED.get(name, _DTYPES[_DTYPES.index(name)]))


def _tuple_of(read: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    def read_all(text: str) -> tuple[Any, ...]:
        inside = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
        items = inside.strip().removesuffix(",")
        return tuple(read(item.strip()) for item in items.split(",")) if items else ()

    return read_all


_READERS: dict[Any, Callable[[str], Any]] = {
    int: _integer,
    float: float,
    bool: _boolean,
    str: str,
    DType: _dtype,
    Ints: _tuple_of(_integer),
    Floats: _tuple_of(float),
    Bounds: _tuple_of(lambda text: None if text == "None" else _integer(text)),
}


def read_text(text: str, kind: Any) -> Any:
    """Raises ValueError or LookupError if the text is not of this kind."""
    text = text.strip()
    if get_origin(kind) in (Union, UnionType):
        (present,) = (each for each in get_args(kind) if each is not NoneType)
        absent = text == "None" or (present == DType and text == "-1")
        return None if absent else read_text(text, present)
    if get_origin(kind) is Literal:
        choices = get_args(kind)
        return choices[choices.index(read_text(text, type(choices[0])))]
    if text == "None" and kind in (Ints, Floats, Bounds):
        return ()
    return _READERS[kind](text)


def read_settings(node: Node, operator: Operator) -> tuple[dict[str, Any], list[str]]:
    """The keywords for the operator's function, and the settings that it cannot honour."""
    parameters = {
        name: parameter
        for name, parameter in operator.signature.parameters.items()
        if parameter.kind is Parameter.KEYWORD_ONLY and name != "precision"
    }
    keywords, refused = {}, []
    for name, text in node.settings.items():
        if name in parameters:
            try:
                keywords[name] = read_text(text, parameters[name].annotation)
            except (ValueError, LookupError):
                refused.append(f"{name}={text}")
        elif parameters and not operator.ignores_label and not _NO_EFFECT.fullmatch(name):
            refused.append(f"{name}={text}")
    return keywords, refused
