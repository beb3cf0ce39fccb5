"""Reading the settings and data that many parts of training take."""

import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum, auto
from typing import Any, TypeAlias

import numpy as np

import ndbridge as nd
from ndbridge._core import Operand

# One array, or a list, tuple or dict of them.
Arrays: TypeAlias = "Operand | Mapping[str, Operand]"


def count(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, got {value}")
    return int(value)


def amount(name: str, value: float, *, below: float = math.inf, most: float = math.inf) -> float:
    """A Python float, which unlike NumPy's cannot widen the arrays that it meets."""
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not (0 <= value < below and value <= most):
        limit = f"at most {most}" if most < below else f"below {below}"
        raise ValueError(f"{name} must be at least 0 and {limit}, got {value}")
    return float(value)


def in_range(name: str, indices: nd.NDArray, length: int) -> nd.NDArray:
    """The same integers, by an op that refuses any outside `range(length)`, in a program too."""
    try:
        # Unsigned, a negative one is out of range and does not count from the end.
        return nd.take(nd.arange(length), indices.astype(nd.uint64))
    except IndexError:
        found = f"{indices.min().item()} to {indices.max().item()}"
        raise IndexError(f"{name} must be from 0 to {length - 1}, got {found}") from None


def is_several(given: Any) -> bool:
    """Whether it holds arrays or their descriptions. A list of numbers is one array."""
    return isinstance(given, Mapping) or (
        isinstance(given, list | tuple)
        and any(isinstance(item, nd.NDArray | np.ndarray | nd.DataDesc) for item in given)
    )


def by_name(given: Any, stem: str) -> dict[str, Any]:
    """Under a dict's own keys, or else `stem`, with a number if there are several."""
    if isinstance(given, Mapping):
        return dict(given)
    if is_several(given):
        return {f"{stem}{number}": item for number, item in enumerate(given)}
    return {stem: given}


def as_inputs(data: Arrays, wanted: Sequence[nd.DataDesc] | None) -> list[nd.NDArray]:
    """In order, but a dict with just the wanted names may have them in any."""
    named, names = by_name(data, "data"), [desc.name for desc in wanted or ()]
    matches = isinstance(data, Mapping) and len(names) == len(named) and set(names) == set(named)
    return [nd.asarray(named[name]) for name in (names if matches else named)]


def as_labels(label: "Arrays | None") -> list[Any]:
    """A loss's arguments after the output. A list's integers would each be a program's setting."""
    return [] if label is None else [label if is_several(label) else nd.asarray(label)]


def check_names(given: Collection[str], wanted: Collection[str], source: str) -> None:
    if missing := [name for name in wanted if name not in given]:
        raise ValueError(f"{source} lacks {missing[0]!r}")
    if extra := [name for name in given if name not in wanted]:
        raise ValueError(f"{source} has {extra[0]!r}, for which there is no place")


class Purpose(IntEnum):
    WEIGHTS = auto()
    STEPS = auto()
    ORDER = auto()
    SAMPLES = auto()
    IMAGES = auto()


def stream(seed: int | None, purpose: Purpose) -> nd.random.Generator:
    """Without a seed, `nd.random` picks one, so that seeding that is enough."""
    if seed is None:
        seed = nd.random.integers(2**64, dtype=nd.uint64).item()
    generator = nd.random.Generator(seed)
    # People give everything the same seed, and a dropout mask must not echo the first weights.
    generator.state = seed, purpose << 56
    return generator
