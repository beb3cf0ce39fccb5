"""Class names."""

import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path

Labels = Iterable[str] | str | os.PathLike[str]

_WORDNET_ID = re.compile(r"^n\d{8}\s+")
# As for the manifest that they go into.
_MOST_LABELS = 1 << 22
_LONGEST_FILE = 1 << 26


def read_labels(path: Path) -> list[str]:
    """One label for each line. A WordNet id before it is dropped, as in `synset.txt`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LONGEST_FILE + 1)
    except UnicodeDecodeError:
        raise ValueError(
            f"the label file {str(path)!r} is not UTF-8 text; save it as UTF-8"
        ) from None
    if len(text) > _LONGEST_FILE or text.count("\n") > _MOST_LABELS:
        raise ValueError(
            f"the label file {str(path)!r} is past the limit of {_MOST_LABELS} lines and "
            f"{_LONGEST_FILE} characters"
        )
    if "\0" in text:
        raise ValueError(f"the label file {str(path)!r} holds a NUL, so it is not UTF-8 text")
    if not text.strip():
        raise ValueError(f"the label file {str(path)!r} is empty")
    return [_WORDNET_ID.sub("", line.strip()) for line in text.rstrip().split("\n")]


def as_labels(given: Labels | None) -> list[str] | None:
    if given is None:
        return None
    if isinstance(given, str | os.PathLike):
        return read_labels(Path(given))
    labels = [] if isinstance(given, Mapping | Set) else list(given)
    if not labels or not all(isinstance(label, str) for label in labels):
        raise TypeError(
            "labels must be a list of strings in class order, or a file with one per line"
        )
    return labels


def imagenet_labels() -> list[str]:
    """The 1,000 classes of ILSVRC 2012, as ImageNet names them after WordNet."""
    return read_labels(Path(__file__).with_name("imagenet_labels.txt"))
