"""MXNet's .params, as every release up to 1.9 wrote it. All numbers are little-endian.

The file is a signature, a reserved word, the arrays, and a name for each array or for none.
"""

import struct
from typing import IO, NamedTuple

from ndbridge._core import NDArray, Shape
from ndbridge._core.abi import lib
from ndbridge._core.table import zeros
from ndbridge._io.elements import Source, stored_bytes, write_elements
from ndbridge._io.files import sparse
from ndbridge._io.files.contents import Contents, Form, check_distinct, numbered_names
from ndbridge._io.files.limits import MOST_ARRAYS, UNPACKED_ARRAY_BYTES, check_unpacked

_SIGNATURE = 0x112

# MXNet writes 0 in the reserved word and never looks at it. These two forms have no other sign.
_ONE_ARRAY, _EMPTY_DICT = 1, 2

# An array starts with one of these, or up to release 0.10 with its rank.
_WIDE_LENGTHS = 0xF993FAC8  # 0.11
_STORAGE_TYPES = 0xF993FAC9  # from 0.12
_NUMPY_SHAPES = 0xF993FACA  # NumPy mode, where rank 0 is a scalar and not an absent array

_DENSE, _ROW_SPARSE, _CSR = range(3)  # also how many index arrays each has
_CPU = 1

_ENCODINGS = "<f4 <f8 <f2 |u1 <i4 |i1 <i8 |b1 <i2 <u2 <u4 <u8 <bf2".split()  # noqa: SIM905


class _Block(NamedTuple):
    encoding: str
    shape: Shape


class _Record(NamedTuple):
    """Where an array's values, and then any indices, lie in the file."""

    shape: Shape
    position: int
    blocks: list[_Block]


def _numbers(source: Source, layout: str) -> tuple[int, ...]:
    return struct.unpack(f"<{layout}", source.read(struct.calcsize(f"<{layout}")))


def _number(source: Source, code: str) -> int:
    return _numbers(source, code)[0]


def _read_lengths(source: Source, rank: int, code: str) -> Shape:
    if not 0 <= rank <= lib.NDB_MAX_RANK:
        raise ValueError(f"it is damaged: an array claims {rank} axes")
    return _numbers(source, f"{rank}{code}")


def _read_shape(source: Source) -> Shape:
    rank = _number(source, "i")
    return (-1,) if rank == -1 else _read_lengths(source, rank, "q")  # -1 stands for unknown


def _read_encoding(source: Source) -> str:
    code = _number(source, "i")
    if not 0 <= code < len(_ENCODINGS):
        raise ValueError(f"it is damaged: MXNet has no dtype numbered {code}")
    return _ENCODINGS[code]


def _scan_array(source: Source) -> _Record | None:
    """Passes over one array. None stands for one that MXNet had never allocated."""
    version = _number(source, "I")
    storage = _number(source, "i") if version in (_STORAGE_TYPES, _NUMPY_SHAPES) else _DENSE
    if storage not in (_DENSE, _ROW_SPARSE, _CSR, -1):  # an absent array has -1
        raise ValueError(f"it is damaged: MXNet has no storage type numbered {storage}")
    stored_shape = _read_shape(source) if storage > _DENSE else None
    if version in (_WIDE_LENGTHS, _STORAGE_TYPES, _NUMPY_SHAPES):
        shape = _read_shape(source)
    else:
        shape = _read_lengths(source, version, "I")
    if shape == (-1,) or (-1 in shape if version == _NUMPY_SHAPES else not shape):
        return None
    _numbers(source, "ii")  # the device that it was saved from
    blocks = [_Block(_read_encoding(source), shape if stored_shape is None else stored_shape)]
    blocks += [_Block(_read_encoding(source), _read_shape(source)) for _ in range(storage)]
    if any(length < 0 for each in [shape, *(block.shape for block in blocks)] for length in each):
        raise ValueError("it is damaged: an array claims a negative length")
    position = source.position
    source.seek(position + sum(stored_bytes(*block) for block in blocks))
    return _Record(shape, position, blocks)


def _read_names(source: Source, arrays: int) -> list[str]:
    count = _number(source, "Q")
    if count not in (0, arrays):
        raise ValueError(f"it is damaged: it has {count} names for {arrays} arrays")
    names = [source.read(_number(source, "Q")).decode() for _ in range(count)]
    if source.left:
        raise ValueError(f"it is damaged: {source.left} more bytes follow its last name")
    check_distinct(names)
    return names


def _read_array(source: Source, record: _Record | None) -> NDArray:
    if record is None:
        return zeros(0, dtype="float32")
    source.seek(record.position)
    values, *indices = [source.read_elements(*block) for block in record.blocks]
    if len(indices) == _ROW_SPARSE:
        return sparse.from_rows(record.shape, values, *indices)
    if len(indices) == _CSR:
        return sparse.from_compressed_rows(record.shape, values, *indices)
    return values


def read(source: Source) -> Contents:
    """The whole file's structure is checked before any array is allocated."""
    _, reserved, count = _numbers(source, "QQQ")
    source.require(4 * count)
    if count > MOST_ARRAYS:
        raise ValueError(f"it has {count} arrays, and the limit is {MOST_ARRAYS}")
    records = [_scan_array(source) for _ in range(count)]
    dense = sum(stored_bytes(each.blocks[0].encoding, each.shape) for each in records if each)
    check_unpacked(dense, source.size, UNPACKED_ARRAY_BYTES)
    names = _read_names(source, count)
    form: Form = "array" if reserved == _ONE_ARRAY else "list"
    if names or (reserved == _EMPTY_DICT and not count):
        form = "dict"
    arrays = [_read_array(source, record) for record in records]
    return Contents(form, names or numbered_names(count), arrays)


def write(file: IO[bytes], contents: Contents) -> None:
    names = [name.encode() for name in contents.names] if contents.form == "dict" else []
    reserved = {"array": _ONE_ARRAY, "list": 0, "dict": 0 if names else _EMPTY_DICT}[contents.form]
    # Only NumPy mode has scalars, and MXNet reads a file in one mode throughout.
    version = _STORAGE_TYPES if all(array.ndim for array in contents.arrays) else _NUMPY_SHAPES
    file.write(struct.pack("<QQQ", _SIGNATURE, reserved, len(contents.arrays)))
    for array in contents.arrays:
        if array.dtype.str not in _ENCODINGS:
            raise ValueError(f"MXNet's format cannot hold {array.dtype}; use .npz")
        file.write(struct.pack(f"<Iii{array.ndim}q", version, _DENSE, array.ndim, *array.shape))
        file.write(struct.pack("<iii", _CPU, 0, _ENCODINGS.index(array.dtype.str)))
        write_elements(file, array)
    file.write(struct.pack("<Q", len(names)))
    for name in names:
        file.write(struct.pack("<Q", len(name)) + name)
