"""Data in batches."""

import itertools
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import ndbridge as nd
from ndbridge._core import DTypeLike, integers
from ndbridge.train._arguments import Arrays, Purpose, by_name, count, is_several, stream

LastBatch = Literal["keep", "pad", "discard"]


@dataclass(frozen=True, eq=False)
class DataBatch:
    """It unpacks as `data, label`, and each has the form in which it was given to the iterator.

    `index` has each sample's position in the whole. The last `pad` samples only fill the batch.
    """

    data: Any
    label: Any
    index: nd.NDArray
    pad: int = 0

    def __iter__(self) -> Iterator[Any]:
        return iter((self.data, self.label))


class _Columns:
    """Arrays with a row for each sample."""

    def __init__(self, given: "Arrays | None", stem: str) -> None:
        named = {} if given is None else by_name(given, stem)
        self.arrays = {name: nd.asarray(item) for name, item in named.items()}
        self._form = dict if isinstance(given, Mapping) else list if is_several(given) else None

    def rows(self, index: nd.NDArray) -> Any:
        return self.as_given({name: nd.take(each, index, 0) for name, each in self.arrays.items()})

    def as_given(self, parts: dict[str, nd.NDArray]) -> Any:
        if self._form is None:
            return next(iter(parts.values()), None)
        return parts if self._form is dict else list(parts.values())

    def described(self, samples: int | None) -> list[nd.DataDesc]:
        return [
            nd.DataDesc(name, (samples, *array.shape[1:]), array.dtype)
            for name, array in self.arrays.items()
        ]


class NDArrayIter:
    """Batches of arrays that are in memory. Each loop over it is one epoch.

    `data` and `label` are each an array, or a list or dict of them. With `shuffle`, every loop has
    a new order. A short last batch is kept, discarded, or padded with the epoch's first samples.
    """

    def __init__(
        self,
        data: Arrays,
        label: "Arrays | None" = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch: LastBatch = "keep",
        *,
        seed: int | None = None,
    ) -> None:
        if last_batch not in get_args(LastBatch):
            raise ValueError(f"last_batch is one of {get_args(LastBatch)}, got {last_batch!r}")
        if isinstance(shuffle, str):
            raise TypeError(f"shuffle is True or False, got {shuffle!r}; did you mean last_batch?")
        self._data, self._label = _Columns(data, "data"), _Columns(label, "label")
        self._batch_size, self._last_batch = count("batch_size", batch_size), last_batch
        shapes = [x.shape for each in (self._data, self._label) for x in each.arrays.values()]
        if not self._data.arrays or len({shape[:1] for shape in shapes}) > 1 or not shapes[0]:
            raise ValueError(
                f"data and labels need a row for each sample, got shapes {reprlib.repr(shapes)}; "
                "a list of arrays is several inputs, so stack a list of samples"
            )
        self._samples, self._shuffle = shapes[0][0], bool(shuffle)
        if not len(self):
            raise ValueError(f"{self._samples} samples give no batch of {batch_size}")
        self._key, self._order = stream(seed, Purpose.ORDER).state if shuffle else (0, 0)
        self._epoch = self._position = 0
        self._resumes = False

    def __getstate__(self) -> dict[str, Any]:
        columns = {"_data": self._data, "_label": self._label}
        return vars(self) | {name: each.as_given(each.arrays) for name, each in columns.items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not isinstance(self._data, _Columns):  # as it is in a pickle of release 0.1.0
            self._data, self._label = _Columns(self._data, "data"), _Columns(self._label, "label")

    @property
    def batch_size(self) -> int:
        return self._batch_size

    @property
    def epoch(self) -> int:
        """How many loops have been given their last batch."""
        return self._epoch

    @property
    def provide_data(self) -> list[nd.DataDesc]:
        """The first length is `batch_size`, or None if the last batch is kept."""
        return self._data.described(None if self._last_batch == "keep" else self._batch_size)

    @property
    def provide_label(self) -> list[nd.DataDesc]:
        return self._label.described(self.provide_data[0].shape[0])

    @property
    def state(self) -> tuple[int, ...]:
        """Where it stands. Once that is assigned, the next loop goes on from there."""
        return self._key, self._order, self._epoch, self._position, *self._settings()

    @state.setter
    def state(self, state: Iterable[int]) -> None:
        key, order, epoch, position, *settings = (count("a state", part, 0) for part in state)
        if settings != self._settings() or position >= len(self):
            raise ValueError(
                "the state is that of an iterator with another number of samples, batch_size, "
                "shuffle or last_batch"
            )
        self._key, self._order, self._epoch, self._position = key, order, epoch, position
        self._resumes = True

    def _settings(self) -> list[int]:
        last_batch = get_args(LastBatch).index(self._last_batch)
        return [self._samples, self._batch_size, int(self._shuffle), last_batch]

    def __len__(self) -> int:
        """The batches in an epoch."""
        whole, rest = divmod(self._samples, self._batch_size)
        return whole + (rest > 0 and self._last_batch != "discard")

    def __iter__(self) -> Iterator[DataBatch]:
        # A loop that was left early must not cost the next one its first batches.
        if self._position and not self._resumes:
            self._order, self._position = self._order + 1, 0
        order, epoch, size = self._order, self._epoch, self._batch_size
        samples = self._ordered()
        for position in range(self._position, len(self)):
            index = samples[position * size : (position + 1) * size]
            pad = size - len(index) if self._last_batch == "pad" else 0
            index = nd.concat([index, samples[nd.arange(pad) % len(samples)]]) if pad else index
            batch = self._batch(index, pad)
            # From this loop's own numbers, since another may have run inside it.
            done, self._position = divmod(position + 1, len(self))
            self._order, self._epoch, self._resumes = order + done, epoch + done, False
            yield batch

    def in_order(self) -> Iterator[DataBatch]:
        """Every sample once, unshuffled and unpadded. It is no epoch, and changes no state."""
        for first in range(0, self._samples, self._batch_size):
            yield self._batch(nd.arange(first, min(first + self._batch_size, self._samples)))

    def _batch(self, index: nd.NDArray, pad: int = 0) -> DataBatch:
        return DataBatch(self._data.rows(index), self._label.rows(index), index, pad)

    def _ordered(self) -> nd.NDArray:
        if not self._shuffle:
            return nd.arange(self._samples)
        generator = nd.random.Generator(0)
        generator.state = self._key, self._order
        return generator.permutation(self._samples)


class SyntheticIter:
    """One random batch, given `batches` times an epoch, so that a benchmark times only training.

    Its data has this shape and is uniform in [-1, 1), and its labels are in `range(classes)`.
    """

    def __init__(
        self,
        shape: Sequence[int],
        classes: int,
        batches: int,
        *,
        dtype: DTypeLike = nd.float32,
        seed: int | None = None,
    ) -> None:
        if min(integers(shape), default=0) < 1:
            raise ValueError(f"a batch has shape (samples, ...), with no length 0; got {shape}")
        generator = stream(seed, Purpose.SAMPLES)
        data = generator.uniform(-1.0, 1.0, shape, dtype=dtype)
        label = generator.integers(count("classes", classes), size=len(data))
        self.batch_size = len(data)
        self.provide_data = [nd.DataDesc("data", data.shape, data.dtype)]
        self.provide_label = [nd.DataDesc("label", label.shape, label.dtype)]
        self._batch = DataBatch(data, label, nd.arange(len(data)))
        self._batches = count("batches", batches)

    def __len__(self) -> int:
        return self._batches

    def __iter__(self) -> Iterator[DataBatch]:
        return itertools.repeat(self._batch, self._batches)
