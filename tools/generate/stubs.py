"""Writes the types of `ndbridge._core.table`: stubs.py LIBRARY FOLDER."""

import sys
from pathlib import Path

from table import Function, Parameter, read_table

IMPORTS = """\
# Generated from the engine's table of functions.
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsIndex

from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dtypes import DTypeLike
from ndbridge._core.table import records
"""
TAKES = {
    "array": "Operand",
    "operand": "Operand",
    "number": "Operand",
    "fill": "Operand",
    "target": "NDArray",
    "arrays": "Sequence[Operand]",
    "integer": "SupportsIndex",
    "integers": "SupportsIndex | Sequence[SupportsIndex]",
    "lists": "int | Sequence[int | Sequence[int]]",
    "real": "float",
    "flag": "bool",
    "text": "str",
    "real_or_text": "float | str",
    "dtype": "DTypeLike",
    "device": "str",
    "key": "Any",
}
ITEMS = {"arrays": "Operand", "lists": "int | Sequence[int]"}
GIVES = {
    "list": "list[NDArray]",
    "tuple": "tuple[NDArray, ...]",
    "bool": "bool",
    "shape": "tuple[int, ...]",
}


def _parameter(parameter: Parameter) -> str:
    if parameter.passed == "variadic":
        return f"*{parameter.name}: {ITEMS[parameter.takes]}"
    default = "" if parameter.default is None else f" = {parameter.default}"
    return f"{parameter.name}: {TAKES[parameter.takes]}{' | None' * parameter.takes_none}{default}"


def _function(function: Function) -> str:
    position, either, variadic, named = (
        [_parameter(each) for each in function.parameters if each.passed == passed]
        for passed in ("by_position", "by_position_or_name", "variadic", "by_name")
    )
    words = position + ["/"] * bool(position) + either + (variadic or ["*"] * bool(named)) + named
    record = "".join(f"records.{name}" for name in function.record[:1])
    gives = record or GIVES.get(function.gives, "NDArray")
    return f"def {function.name}({', '.join(words)}) -> {gives}:\n    {function.doc!r}\n"


def _record(name: str, *fields: str) -> str:
    return f"class {name}(NamedTuple):\n" + "".join(f"    {field}: NDArray\n" for field in fields)


def main(library: str, folder: str) -> None:
    table = read_table(library)
    modules = {"records": [_record(*function.record) for function in table if function.record]}
    for function in table:
        modules.setdefault(function.group or "__init__", []).append(_function(function))
    for group in {function.group for function in table} & {"fft", "linalg", "special"}:
        names = [function.name for function in table if function.group == group]
        modules[group].append(f"__all__ = {names}\n")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, parts in modules.items():
        Path(folder, f"{name}.pyi").write_text("\n".join([IMPORTS, *parts]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
