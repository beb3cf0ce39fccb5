"""A graph, built into a native program."""

from collections.abc import Sequence
from typing import Any

from ndbridge._core import NDArray
from ndbridge._core._owner import Owner
from ndbridge._core.abi import check, checked, ffi, lib
from ndbridge._core.array import run_native
from ndbridge._core.devices import device_code
from ndbridge._trace.graph import Graph
from ndbridge._trace.text import ConstantPool, program_text


class _Built(Owner):
    _release = lib.ndb_program_release


class Program:
    def __init__(self, graph: Graph, device: str = "cpu") -> None:
        pool = ConstantPool()
        text = program_text(graph, pool).encode()
        constants = [array._handle for array in pool.by_name.values()]
        self._built = _Built._from_call(
            lib.ndb_program_build_on, device_code(device), text, constants, len(constants)
        )
        self._handle = checked(self._built._handle)
        self.output_count = len(graph.outputs)

    def run(self, inputs: Sequence[NDArray]) -> list[NDArray]:
        return run_native(lib.ndb_program_run, self._handle, inputs, self.output_count)

    def address(self) -> int:
        return int(ffi.cast("uintptr_t", self._handle))

    def describe(self) -> Any:
        info = ffi.new("ndb_program_info*")
        check(lib.ndb_program_describe(self._handle, info))
        return info
