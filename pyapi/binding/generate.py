"""Writes the C source of the cffi module: generate.py HEADER OUTPUT."""

import re
import sys
from pathlib import Path

from cffi import FFI


def declarations(header: str) -> str:
    """The header without its preprocessor lines, which cffi cannot read."""
    for_c_only = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    return re.sub(r"^#.*$", "", for_c_only, flags=re.MULTILINE)


def main(header: str, output: str) -> None:
    ffi = FFI()
    ffi.cdef(declarations(Path(header).read_text(encoding="utf-8")))
    ffi.cdef("ndb_array* borrow_from_python(const ndb_view* view, uintptr_t owner);")
    ffi.set_source("ndbridge._native", '#include "python_owner.h"')
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
