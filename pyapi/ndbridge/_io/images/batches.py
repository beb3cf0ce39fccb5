"""Going through several images."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from ndbridge._core import NDArray
from ndbridge._core.runtime import get_num_threads
from ndbridge._io.images import ImageLike

Result = TypeVar("Result")

_GROUP = 8


class Place(NamedTuple):
    """What an error says of an image. Its path is quoted, or empty if it has none."""

    position: int
    path: str

    @classmethod
    def of(cls, position: int, image: ImageLike) -> "Place":
        return cls(position, repr(os.fspath(image)) if isinstance(image, str | os.PathLike) else "")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        start = f"images[{self.position}]"
        try:
            yield
        except OSError as error:
            if error.errno is None:
                raise OSError(f"{start}: {error}") from error
            raise OSError(error.errno, f"{start}: {error.strerror}", error.filename) from error
        except (ValueError, TypeError) as error:
            reason = str(error) if self.path in str(error) else f"{self.path}: {error}"
            kind = ValueError if isinstance(error, ValueError) else TypeError
            raise kind(f"{start}: {reason}") from error


def for_each(images: Iterable[ImageLike], work: Callable[[ImageLike], Result]) -> list[Result]:
    results: list[Result] = []
    for position, image in enumerate(images):
        with Place.of(position, image).blamed():
            results.append(work(image))
    return results


def in_groups(
    images: Iterable[ImageLike], prepare: Callable[[ImageLike], NDArray]
) -> Iterator[list[tuple[Place, NDArray]]]:
    """Prepared images, a few at a time, so that memory does not grow with their number."""

    def placed(position: int, image: ImageLike) -> tuple[Place, NDArray]:
        place = Place.of(position, image)
        with place.blamed():
            return place, prepare(image)

    # Anything else is prepared as it comes: a generator may reuse its buffer for the next frame.
    if isinstance(images, list | tuple) and all(
        isinstance(image, str | os.PathLike | bytes) for image in images
    ):
        with ThreadPoolExecutor(min(get_num_threads(), _GROUP)) as decoders:
            for first in range(0, len(images), _GROUP):
                some = images[first : first + _GROUP]
                yield list(decoders.map(placed, itertools.count(first), some))
        return
    samples = map(placed, itertools.count(), images)
    while group := list(itertools.islice(samples, _GROUP)):
        yield group
