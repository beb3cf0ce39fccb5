"""What a file holds, whatever its format."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np

from ndbridge._core import NDArray
from ndbridge._core.conversion import asarray

Form: TypeAlias = Literal["array", "list", "dict"]


def form_named(name: str) -> Form:
    forms: tuple[Form, ...] = get_args(Form)
    if name not in forms:
        raise ValueError(f"it claims to hold a {shown(name)}, not an array, a list or a dict")
    return forms[forms.index(name)]


def shown(value: object) -> str:
    """Text from a file, made safe and short enough for a message."""
    text = repr(value)
    return text if len(text) <= 200 else f"{text[:200]}..."


def refuse_lfs_pointer(start: bytes) -> None:
    """A clone made without Git LFS has a few lines of text in place of each large file."""
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; run `git lfs pull` to get the file itself")


def check_distinct(names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"the name {shown(name)} occurs twice")
        seen.add(name)


def numbered_names(count: int) -> list[str]:
    """What `numpy.savez` calls arrays that have no names."""
    return [f"arr_{number}" for number in range(count)]


class Contents(NamedTuple):
    form: Form
    names: list[str]
    arrays: list[NDArray]

    @classmethod
    def of(cls, value: Any) -> Self:
        if isinstance(value, Mapping):
            for name in value:
                if not isinstance(name, str):
                    raise TypeError(f"the keys of a saved dict must be strings, got {shown(name)}")
            return cls("dict", list(value), list(map(asarray, value.values())))
        if not isinstance(value, list | tuple):
            return cls("array", numbered_names(1), [asarray(value)])
        for item in value:
            # [1.0, 2.0] could mean one array or two.
            if not isinstance(item, NDArray | np.ndarray):
                raise TypeError(
                    f"the items of a saved list must be arrays, got a {type(item).__name__}; "
                    "to save numbers as one array, pass them through ndbridge.asarray"
                )
        return cls("list", numbered_names(len(value)), list(map(asarray, value)))

    def value(self) -> NDArray | list[NDArray] | dict[str, NDArray]:
        if self.form == "dict":
            return dict(zip(self.names, self.arrays, strict=True))
        if self.form == "list":
            return self.arrays
        if len(self.arrays) != 1:
            raise ValueError(f"it claims to hold one array, but has {len(self.arrays)}")
        return self.arrays[0]
