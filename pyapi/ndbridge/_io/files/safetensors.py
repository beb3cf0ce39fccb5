"""safetensors: the length of a JSON header, the header, and every array's bytes without gaps.

The header's order is the arrays' order. Its metadata says if they stand for a list or one array.

The safetensors library (0.8) cannot serve. It sorts the names when it writes and does not give the
header's order when it reads, so a dict would lose its order. It writes from contiguous memory only,
so every view and GPU array would be copied whole, all at once. It accepts a name twice, and its
errors need not name the array. The tests check that it and this module read each other's files.
"""

import json
from typing import IO, Any, NamedTuple

from ndbridge._core.abi import lib
from ndbridge._io.elements import Source, stored_bytes, write_elements
from ndbridge._io.files.contents import Contents, Form, check_distinct, form_named, shown
from ndbridge._io.files.limits import check_json_length, parse_json

_METADATA = "__metadata__"
_FORM_KEY = "ndbridge.form"

_ENCODINGS = {
    "BOOL": "|b1",
    "I8": "|i1",
    "U8": "|u1",
    "C64": "<c8",
    "BF16": "<bf2",
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (2, 4, 8)},
}
_TYPE_NAMES = {encoding: name for name, encoding in _ENCODINGS.items()}


class _Entry(NamedTuple):
    begin: int
    end: int
    name: str
    encoding: str
    shape: list[int]


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    check_distinct([key for key, _ in pairs])
    return dict(pairs)


def _are_sizes(value: list[Any]) -> bool:
    return all(type(size) is int and 0 <= size < 2**63 for size in value)


def _entry(name: str, fields: Any) -> _Entry:
    match fields:
        case {"dtype": str(kind), "shape": [*shape], "data_offsets": [begin, end]}:
            if kind not in _ENCODINGS:
                raise TypeError(
                    f"{shown(name)} has elements of type {shown(kind)}, which are not supported"
                )
            if len(shape) > lib.NDB_MAX_RANK:
                raise ValueError(
                    f"the description of {shown(name)} has over {lib.NDB_MAX_RANK} axes"
                )
            sizes = _are_sizes(shape) and _are_sizes([begin, end])
            if sizes and end - begin == stored_bytes(_ENCODINGS[kind], shape):
                return _Entry(begin, end, name, _ENCODINGS[kind], shape)
    raise ValueError(f"the description of {shown(name)} is not valid")


def _read_header(source: Source) -> tuple[Form, list[_Entry]]:
    length = int.from_bytes(source.read(8), "little")
    check_json_length(length)
    header = parse_json(source.read(length), _distinct_keys)
    if not isinstance(header, dict):
        raise ValueError("its header is not a JSON object")
    metadata = header.pop(_METADATA, None) or {}
    if not isinstance(metadata, dict):
        raise ValueError("its metadata is not a JSON object")
    entries = [_entry(name, fields) for name, fields in header.items()]
    end = 0
    for entry in sorted(entries):
        if entry.begin != end:
            raise ValueError(f"{shown(entry.name)} does not start where the array before it ends")
        end = entry.end
    source.require(end)
    if end != source.left:
        raise ValueError(f"{source.left - end} more bytes follow its last array")
    return form_named(metadata.get(_FORM_KEY, "dict")), entries


def read(source: Source) -> Contents:
    try:
        form, entries = _read_header(source)
    except ValueError as error:
        raise ValueError(f"this is not a whole safetensors file ({error})") from None
    arrays = {
        entry.name: source.read_elements(entry.encoding, entry.shape) for entry in sorted(entries)
    }
    names = [entry.name for entry in entries]
    if form == "list":  # by number, since a tool that rewrites the file may sort the header
        names.sort(key=lambda name: (len(name), name))
    return Contents(form, names, [arrays[name] for name in names])


def write(file: IO[bytes], contents: Contents) -> None:
    if _METADATA in contents.names:
        raise ValueError(f"safetensors reserves the name {_METADATA!r}")
    header: dict[str, Any] = dict.fromkeys(contents.names)
    # The widest elements go first, which aligns every array for readers that map the file.
    placed = sorted(
        zip(contents.names, contents.arrays, strict=True), key=lambda item: -item[1].dtype.itemsize
    )
    begin = 0
    for name, array in placed:
        if array.dtype.str not in _TYPE_NAMES:
            raise ValueError(f"safetensors cannot hold {array.dtype}; use .npz")
        kind, end = _TYPE_NAMES[array.dtype.str], begin + array.nbytes
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": [begin, end]}
        begin = end
    if contents.form != "dict":
        header[_METADATA] = {_FORM_KEY: contents.form}

    text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    check_json_length(len(text))
    file.write(len(text).to_bytes(8, "little") + text)
    for _, array in placed:
        write_elements(file, array)
