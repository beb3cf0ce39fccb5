"""A config's settings. One that changes the result is followed or refused, never ignored."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

_KINDS: dict[str, tuple[type, ...]] = {
    "whole numbers": (int,),
    "numbers": (int, float),
    "true or false": (bool,),
    "text": (str,),
}


class Config(Mapping[str, Any]):
    """Records which settings are read, so that none is silently ignored."""

    def __init__(self, model: str, stored: Any) -> None:
        if not isinstance(stored, Mapping):
            raise TypeError(f"settings must be an object, not {stored!r}")
        self._model = model
        self._stored = stored
        self._unread = {name for name, value in stored.items() if value is not None}
        self._parts: list[Config] = []

    def __getitem__(self, name: str) -> Any:
        self._unread.discard(name)
        return self._stored[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def part(self, name: str) -> "Config":
        """The settings under this name. They count as unread here until they are read there."""
        self._parts.append(Config(self._model, {} if self.get(name) is None else self[name]))
        return self._parts[-1]

    def ignore(self, *names: str) -> None:
        """These concern only training, describe the model, or repeat what its weights show."""
        self._unread.difference_update(names)

    def require(self, **usual: Any) -> None:
        """Each is supported only with this value, or unset."""
        for name, value in usual.items():
            if self.get(name) not in (None, value):
                raise ValueError(
                    f"{self._model!r} sets {name} to {self[name]!r}, which is not supported"
                )

    def unread(self) -> list[str]:
        return sorted(self._unread.union(*(part.unread() for part in self._parts)))

    def check_all_read(self) -> None:
        if unread := self.unread():
            raise ValueError(
                f"{self._model!r} has settings that are not supported: {unread}. Remove any that "
                "leave its results as they are, or else export it to ONNX"
            )


def check_settings(settings: Mapping[str, Any], kind: str, *names: str) -> None:
    """Each that is set must be of this kind, or be a list or an object of such values."""
    for name in names:
        given = settings.get(name)
        values = list(given.values()) if isinstance(given, dict) else given
        for value in values if isinstance(values, list) else [values] * (given is not None):
            is_no_number = isinstance(value, float) and not math.isfinite(value)
            if type(value) not in _KINDS[kind] or is_no_number:
                raise TypeError(f"{name} must hold {kind}, not {value!r}")


def choice(settings: Mapping[str, Any], name: str, known: Mapping[str, T], default: str = "") -> T:
    """Looks up a setting in `known`. If it is unset, `default` or else the first key is used."""
    given = settings.get(name, default or next(iter(known)))
    if given not in known:
        raise ValueError(f"{name} {given!r} is not supported, only {', '.join(known)}")
    return known[given]


def unknown_architecture(model: str, architecture: object, known: str) -> ValueError:
    return ValueError(
        f"{model!r} has the architecture {architecture!r}, but only {known} are built in. Export "
        "it to ONNX, as with torch.onnx.export, and load the .onnx file"
    )
