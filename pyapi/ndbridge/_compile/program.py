"""A graph, built into a native program."""

from collections.abc import Sequence
from typing import Any

from ndbridge._abi import Handle, check, checked, ffi, lib
from ndbridge._array import NDArray, wrap
from ndbridge._compile.graph import Graph
from ndbridge._compile.text import ConstantPool, program_text


def run_native(entry: Any, handle: Handle, inputs: Sequence[NDArray], count: int) -> list[NDArray]:
    """Calls an ABI function that takes arrays and gives `count` new ones."""
    outputs = ffi.new("ndb_array*[]", count)
    check(entry(handle, [array._handle for array in inputs], len(inputs), outputs, count))
    return list(map(wrap, outputs))


class Program:
    def __init__(self, graph: Graph) -> None:
        pool = ConstantPool()
        text = program_text(graph, pool).encode()
        constants = [array._handle for array in pool.by_name.values()]
        built = checked(lib.ndb_program_build(text, constants, len(constants)))
        self._handle = ffi.gc(built, lib.ndb_program_release)
        self._output_count = len(graph.outputs)

    def run(self, inputs: Sequence[NDArray]) -> list[NDArray]:
        return run_native(lib.ndb_program_run, self._handle, inputs, self._output_count)

    def describe(self) -> Any:
        info = ffi.new("ndb_program_info*")
        check(lib.ndb_program_describe(self._handle, info))
        return info
