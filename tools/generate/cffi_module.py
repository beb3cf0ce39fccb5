"""Writes the C source of the cffi module: cffi_module.py OUTPUT."""

import sys

from cffi import FFI

from table import HEADER, declarations


def main(output: str) -> None:
    ffi = FFI()
    ffi.cdef(declarations(HEADER))
    ffi.set_source("ndbridge._core._native", '#include "ndbridge.h"')
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
