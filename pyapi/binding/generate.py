"""Writes the C source of the cffi module: generate.py HEADER OUTPUT."""

import re
import sys
from pathlib import Path

from cffi import FFI

# From python_owner.h and dlpack_capsule.h. A Python object crosses as its id.
PYTHON_GLUE = """
ndb_array* borrow_from_python(ndb_device, intptr_t, const ndb_view* view, uintptr_t owner);
ndb_status track_numpy(ndb_array* array, uintptr_t owner);
bool export_capsule(ndb_array* array, bool versioned, uint64_t flags, DLDataType dtype,
                    uintptr_t list);
void* consume_capsule(uintptr_t capsule, bool versioned, uintptr_t list);
"""


def declarations(header: str) -> str:
    """The header without its preprocessor lines, which cffi cannot read."""
    for_c_only = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    return re.sub(r"^#.*$", "", for_c_only, flags=re.MULTILINE)


def main(header: str, output: str) -> None:
    ffi = FFI()
    ffi.cdef(declarations(Path(header).read_text(encoding="utf-8")))
    ffi.cdef(declarations(Path(__file__).with_name("dlpack_types.h").read_text(encoding="utf-8")))
    ffi.cdef(PYTHON_GLUE)
    ffi.set_source(
        "ndbridge._core._native", '#include "dlpack_capsule.h"\n#include "python_owner.h"'
    )
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
