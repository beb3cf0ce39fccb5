"""Turning what a user gives as `preprocess=` into steps that suit one model."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any, NamedTuple, TypeAlias

import ndbridge as nd
from ndbridge.infer._vision.preprocess import IMAGENET_COLOURS, Layout, Preprocess, as_preprocess

# A dict, or its text, changes the model's own settings or those of the preset that it names.
PreprocessLike: TypeAlias = Preprocess | str | Mapping[str, Any]
_Sides: TypeAlias = tuple[int, int]

_CENTRE_SHARE = 0.875
_COLOUR_CHANNELS = (1, 3)

# Each is given the model's height and width, if it has usual ones.
PRESETS: dict[str, Callable[[_Sides | None], dict[str, Any]]] = {
    "imagenet": lambda sides: {
        "size": math.ceil(max(sides or [224]) / _CENTRE_SHARE),
        "crop": sides or 224,
        **IMAGENET_COLOURS,
    },
    "imagenet-stretch": lambda sides: {"size": sides or (224, 224), **IMAGENET_COLOURS},
    "mxnet": lambda sides: {"size": sides or (224, 224), "filter": "java2d", "scale": 1},
}
MISSING = (
    "the model does not say how to prepare an image, or only in steps that are not supported; load "
    "or export it with the preprocess option: imagenet (centre crop, normalised), imagenet-stretch "
    "(normalised), mxnet (stretched, 0 to 255), or settings of your own"
)


class _ImageInput(NamedTuple):
    layout: Layout | None = None
    sides: _Sides | None = None
    grey: bool = False


def _layout_of(desc: nd.DataDesc, chosen: Layout | None) -> Layout | None:
    """None if the input is no image. `chosen` settles what its description leaves open."""
    layouts: dict[int, list[Layout]] = {3: ["HW"], 4: ["CHW", "HWC"]}
    possible = layouts.get(len(desc.shape), [])
    if desc.layout:
        shown = [each for each in possible if each == desc.layout[1:]]
    else:
        shown = [
            each
            for each in possible
            if each == "HW" or desc.shape[1 + each.index("C")] in _COLOUR_CHANNELS
        ]
    if len(shown) == 1:
        return shown[0]
    if possible and chosen is None:
        raise ValueError(
            f"the input {desc.name!r}, of shape {desc.shape}, does not show an image's layout; "
            f"give preprocess a layout (--layout on the command line): {' or '.join(possible)}"
        )
    return chosen if chosen in possible else None


def _image_input(desc: nd.DataDesc | None, chosen: Layout | None) -> _ImageInput:
    """As much as an input's description shows."""
    layout = _layout_of(desc, chosen) if desc else None
    if desc is None or layout is None:
        return _ImageInput()
    lengths = dict(zip(layout, desc.shape[1:], strict=True))
    height, width = lengths["H"], lengths["W"]
    sides = (height, width) if height and width else None
    return _ImageInput(layout, sides, lengths.get("C", 1) == 1)


def _changed(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that belonged with a replaced one go with it."""
    if "size" in changes or "longest" in changes:
        base.pop("crop", None)
    if "crop" in changes or isinstance(changes.get("size"), Iterable):
        base |= {"longest": None, "canvas": None}
    before = base.get("channels", "RGB")
    if {before, changes.get("channels", before)} == {"RGB", "BGR"}:
        base |= {name: base[name][::-1] for name in ("mean", "std") if name in base}
    return base | dict(changes)


def _for_grey(settings: dict[str, Any]) -> dict[str, Any]:
    for name in ("mean", "std"):
        if isinstance(values := settings.get(name), tuple | list):
            if len(set(values)) != 1:
                raise ValueError(f"a grey image has one {name}, but preprocess gives {values}")
            settings[name] = values[0]
    return settings | {"channels": "grey"}


def _from_settings(
    given: Mapping[str, Any], own: Preprocess | None, sides: _Sides | None
) -> dict[str, Any]:
    changes = {name: value for name, value in given.items() if name != "preset"}
    names = [field.name for field in fields(Preprocess)]
    if unknown := [name for name in changes if name not in names]:
        raise ValueError(f"preprocessing has no setting {unknown[0]!r}; it has {', '.join(names)}")
    if "preset" in given:
        if given["preset"] not in PRESETS:
            raise ValueError(f"the presets are {', '.join(PRESETS)}; got {given['preset']!r}")
        return _changed(PRESETS[given["preset"]](sides), changes)
    if own is not None:
        return _changed(asdict(own), changes)
    # Size and layout can follow the model, but the range of its pixels must not be guessed.
    if not changes.keys() & {"scale", "mean", "std"}:
        raise ValueError(f"{MISSING}, which include a scale, a mean or a std")
    if sides is None and "size" not in changes:
        raise ValueError("the model takes images of any size, so preprocess needs a size")
    return {"size": sides, **changes}


def resolve(given: PreprocessLike, own: Preprocess | None, desc: nd.DataDesc | None) -> Preprocess:
    """The steps for a model that came with `own` and whose first input is `desc`."""
    if isinstance(given, Preprocess):
        wanted, settings = _image_input(desc, given.layout), asdict(given)
    elif isinstance(given, str | Mapping):
        named = as_preprocess(given) if isinstance(given, str) else given
        wanted = _image_input(desc, named.get("layout", own and own.layout))
        usual = own.crop if own and isinstance(own.crop, tuple) else None
        settings = _from_settings(named, own, wanted.sides or usual)
    else:
        raise TypeError(
            f"preprocess is a Preprocess, a dict of settings or one of {', '.join(PRESETS)}; "
            f"got {given!r}"
        )
    if wanted.grey or settings.get("channels") == "grey":
        settings = _for_grey(settings)
    if wanted.layout:
        settings["layout"] = wanted.layout
    return Preprocess(**settings)
