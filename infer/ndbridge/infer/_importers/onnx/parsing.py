"""Parses a file, but leaves its large weights where they are, to be read straight into arrays."""

import os
from typing import NamedTuple

from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import GraphProto, ModelProto, TensorProto, defs

from ndbridge._io.elements import Source
from ndbridge._io.files.contents import refuse_lfs_pointer
from ndbridge.infer._importers.onnx.functions import opsets_of

TOKEN_BYTES = 16

_LONGEST_FILE = 2**31 - 1  # the limit of protocol buffers
_TO_WEIGHTS = (
    ModelProto.GRAPH_FIELD_NUMBER,
    GraphProto.INITIALIZER_FIELD_NUMBER,
    TensorProto.RAW_DATA_FIELD_NUMBER,
)
_FEWEST_BYTES = 1 << 14
# Python steps over fields slowly, so any more are left to the parser.
_MOST_FIELDS = 1 << 17
_VARINT, _WITH_LENGTH = 0, 2  # wire types
_LONGEST_HEAD = 20


class Place(NamedTuple):
    source: Source
    offset: int
    size: int


def _varint(data: bytearray, start: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    end = start
    while data[end] & 0x80:
        end += 1
    return sum((byte & 0x7F) << 7 * at for at, byte in enumerate(data[start : end + 1])), end + 1


def _as_varint(number: int) -> bytes:
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


class _Skimmer:
    """Copies a message, with a token for each large tensor's bytes. It judges nothing."""

    def __init__(self, source: Source) -> None:
        self._source, self._fields_left = source, _MOST_FIELDS
        self.places: dict[bytes, Place] = {}

    def read(self, start: int, end: int) -> bytearray:
        self._source.seek(start)
        return self._source.read(end - start)

    def _field_at(self, start: int, limit: int) -> tuple[int, int, int] | None:
        """Its key, and where its contents start and end."""
        self._fields_left -= 1
        head = self.read(start, min(start + _LONGEST_HEAD, limit))
        try:
            key, used = _varint(head, 0)
            number, used = _varint(head, used)
        except IndexError:
            return None
        end = start + used + number * (key & 7 == _WITH_LENGTH)
        is_plain = key & 7 in (_VARINT, _WITH_LENGTH) and end <= limit
        return (key, start + used, end) if is_plain and self._fields_left > 0 else None

    def skimmed(self, start: int, limit: int, path: tuple[int, ...]) -> bytes:
        if not path:
            self.places[token := os.urandom(TOKEN_BYTES)] = Place(
                self._source, start, limit - start
            )
            return token
        pieces: list[bytes | bytearray] = []
        copied = start
        while field := self._field_at(start, limit):
            key, first, end = field
            if key >> 3 == path[0] and end - first >= _FEWEST_BYTES:
                inner = self.skimmed(first, end, path[1:])
                pieces += [self.read(copied, start), _as_varint(key), _as_varint(len(inner)), inner]
                copied = end
            start = end
        return b"".join([*pieces, self.read(copied, limit)])


def parse(source: Source) -> tuple[ModelProto, dict[bytes, Place]]:
    """With the place that each token in a tensor's `raw_data` stands for."""
    if source.size > _LONGEST_FILE:
        raise ValueError(f"an ONNX file has at most {_LONGEST_FILE} bytes, besides external data")
    skimmer = _Skimmer(source)
    data = skimmer.skimmed(0, source.size, _TO_WEIGHTS)
    refuse_lfs_pointer(data)
    try:
        model: ModelProto = ModelProto.FromString(data)
    except DecodeError as error:
        if "MaxDepth" in str(error):
            raise ValueError("its subgraphs are nested too deeply") from None
        model = ModelProto()
    if not model.graph.output or not model.opset_import:
        raise ValueError("it is not an ONNX model, or is cut short")
    opset, newest = opsets_of(model.opset_import).get("", 0), defs.onnx_opset_version()
    if opset > newest:
        raise ValueError(
            f"it has opset {opset}, and the onnx package knows up to {newest}; upgrade it"
        )
    return model, skimmer.places
