"""The engine's table of functions, read from a built library, for the generators beside this."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from cffi import FFI

HEADER = Path(__file__).parents[2] / "native/include/ndbridge.h"


class Parameter(NamedTuple):
    name: str
    takes: str  # "array" for NDB_TAKES_ARRAY, and so on
    passed: str  # "by_position", "by_position_or_name", "by_name" or "variadic"
    takes_none: bool
    default: str | None  # as Python writes it


class Function(NamedTuple):
    number: int
    group: str
    name: str
    doc: str
    parameters: list[Parameter]
    gives: str  # "value" for NDB_GIVES_VALUE, and so on
    record: list[str]  # its name and fields
    is_op: bool


def declarations(header: Path) -> str:
    """A header without its preprocessor lines, which cffi cannot read."""
    for_c_only = re.sub(r"(?s)#ifdef __cplusplus.*?#endif", "", header.read_text(encoding="utf-8"))
    return re.sub(r"(?m)^#.*$", "", for_c_only)


def read_table(library: str) -> list[Function]:
    ffi = FFI()
    source = declarations(HEADER)
    ffi.cdef(source)
    lib: Any = ffi.dlopen(library)

    def names(pattern: str) -> dict[int, str]:
        return {getattr(lib, found[0]): found[1].lower() for found in re.finditer(pattern, source)}

    def text(characters: Any) -> str:
        return bytes(ffi.string(characters)).decode()  # type: ignore[arg-type]

    takes, gives = names(r"NDB_TAKES_(\w+)"), names(r"NDB_GIVES_(\w+)")
    passed = names(r"NDB_(BY_\w+|VARIADIC)")

    def parameter(given: Any) -> Parameter:
        default = text(given.default_text) if given.default_text else None
        return Parameter(
            text(given.name), takes[given.takes], passed[given.passed], given.takes_none, default
        )

    def function(number: int) -> Function:
        info: Any = ffi.new("ndb_function_info*")
        lib.ndb_function_describe(number, info)
        return Function(
            number,
            *map(text, (info.group, info.name, info.doc)),  # type: ignore[call-arg, arg-type]
            list(map(parameter, info.parameters[0 : info.parameter_count])),
            gives[info.gives],
            text(info.record).split(),
            info.op >= 0,
        )

    if not (count := lib.ndb_function_count()):
        raise RuntimeError(text(lib.ndb_last_message()))
    return list(map(function, range(count)))
