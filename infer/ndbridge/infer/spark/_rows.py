"""Reading a batch of Arrow rows as a model's inputs."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

Indices: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]

_LOCAL_URI = re.compile(r"file:(?://(?:localhost)?)?(/.*)", re.DOTALL)
_REMOTE_URI = re.compile(r"\w[\w+.-]+:/")


class Feed(NamedTuple):
    """How a column reaches one of a model's inputs."""

    name: str
    shape: tuple[int | None, ...] | None  # of a row; None for an image
    sample_axis: bool  # whether the input has an axis before those


class Errors:
    """The first thing that is wrong with each row of a batch."""

    def __init__(self, count: int) -> None:
        self.messages = np.full(count, None, object)
        self.found = np.zeros(count, bool)

    def note(self, rows: Indices, message: str) -> None:
        self.messages[rows[~self.found[rows]]] = message
        self.found[rows] = True


def _nulls(array: pa.Array) -> Indices:
    return np.flatnonzero(array.is_null().to_numpy(zero_copy_only=False))


def _local_path(text: str) -> str:
    if local := _LOCAL_URI.fullmatch(text):
        # Spark escapes the URIs in some of its columns, and not in others.
        return local[1] if Path(local[1]).exists() else unquote(local[1])
    if _REMOTE_URI.match(text):
        raise ValueError(f"{text!r} is not a local path; read it with the binaryFile source")
    return text


class _Images:
    def __init__(self, column: pa.Array) -> None:
        self._are_paths = column.type in (pa.string(), pa.large_string())
        self._column = column.cast(pa.large_binary())  # Spark's strings need not be UTF-8
        self.shapes = np.zeros((len(column), 0), np.int64)

    def take(self, rows: Indices) -> list[bytes | str]:
        images = [self._column[row].as_py() for row in rows]
        return [_local_path(os.fsdecode(path)) for path in images] if self._are_paths else images


class _Samples:
    """Numbers, or nested lists of them. No step loops over rows, which may be tiny."""

    def __init__(self, column: pa.Array, feed: Feed, errors: Errors) -> None:
        self._feed, count = feed, len(column)
        self.shapes = np.zeros((count, 0), np.int64)
        # Where each row starts among the items of the present depth, and where the last ends.
        starts, items = np.arange(count + 1), column
        while True:
            if items.null_count:
                owners = starts.searchsorted(_nulls(items), "right") - 1
                errors.note(owners, f"column {feed.name!r} holds a null")
            if not isinstance(items, pa.ListArray | pa.LargeListArray):
                break
            lengths = items.value_lengths().fill_null(0).to_numpy()
            owners = np.repeat(np.arange(count), np.diff(starts))
            sides = np.zeros(count, np.int64)
            sides[owners] = lengths
            ragged = owners[lengths != sides[owners]]
            errors.note(ragged, f"column {feed.name!r} holds arrays of unequal lengths")
            self.shapes = np.column_stack([self.shapes, sides])
            starts, items = np.concatenate([[0], lengths.cumsum()])[starts], items.flatten()
        self._starts = starts
        zero = pa.scalar(False).cast(items.type)
        self._values: np.ndarray[Any, Any] = items.fill_null(zero).to_numpy(zero_copy_only=False)

    def _wanted_shape(self, given: tuple[int, ...]) -> tuple[int, ...]:
        wanted, size = self._feed.shape or (), math.prod(given)
        shape = given
        if len(given) != len(wanted):  # a flat row
            fixed = math.prod(length for length in wanted if length is not None)
            shape = tuple(size // max(fixed, 1) if length is None else length for length in wanted)
        elif 0 in given:  # an empty array does not show its inner lengths
            shown = given.index(0) + 1
            shape = (*given[:shown], *(length or 0 for length in wanted[shown:]))
        fits = all(own in (None, length) for own, length in zip(wanted, shape, strict=True))
        if not fits or math.prod(shape) != size:
            raise ValueError(
                f"column {self._feed.name!r} holds an array of shape {given}, but the model takes "
                f"{wanted}"
            )
        return shape

    def take(self, rows: Indices) -> np.ndarray[Any, Any]:
        """Ascending rows of one shape; just one, if the input has no sample axis."""
        shape = self._wanted_shape(tuple(self.shapes[rows[0]].tolist()))
        if rows[-1] - rows[0] == len(rows) - 1:
            values = self._values[self._starts[rows[0]] : self._starts[rows[-1] + 1]]
        else:
            values = self._values[self._starts[rows, None] + np.arange(math.prod(shape))]
        return values.reshape((len(rows), *shape) if self._feed.sample_axis else shape)


class Rows:
    def __init__(self, columns: Sequence[pa.Array], feeds: Sequence[Feed]) -> None:
        self.errors = Errors(len(columns[0]))
        self._inputs: list[_Images | _Samples] = []
        for column, feed in zip(columns, feeds, strict=True):
            self.errors.note(_nulls(column), f"column {feed.name!r} is null")
            images = feed.shape is None
            self._inputs.append(_Images(column) if images else _Samples(column, feed, self.errors))

    def alike(self) -> Iterator[Indices]:
        """The rows that have no error so far, grouped by their shapes."""
        rows = np.flatnonzero(~self.errors.found)
        shapes = np.hstack([each.shapes[rows] for each in self._inputs])
        order = np.lexsort([rows, *shapes.T])
        changes = np.flatnonzero(np.diff(shapes[order], axis=0).any(axis=1))
        return filter(len, np.split(rows[order], changes + 1))

    def take(self, rows: Indices) -> list[Any]:
        return [each.take(rows) for each in self._inputs]
