"""Writes the C source of the cffi module: cffi_module.py OUTPUT."""

import sys

from cffi import FFI

from table import HEADER, declarations

# From python_owner.h and dlpack_capsule.h. A Python object crosses as its id.
PYTHON_GLUE = """
ndb_array* borrow_from_python(ndb_device, intptr_t, const ndb_view* view, uintptr_t owner);
ndb_status track_numpy(ndb_array* array, uintptr_t owner);
bool export_capsule(ndb_array* array, bool versioned, uint64_t flags, DLDataType dtype,
                    uintptr_t list);
void* consume_capsule(uintptr_t capsule, bool versioned, uintptr_t list);
"""


def main(output: str) -> None:
    ffi = FFI()
    ffi.cdef(declarations(HEADER))
    ffi.cdef(declarations(HEADER.parents[2] / "pyapi/binding/dlpack_types.h"))
    ffi.cdef(PYTHON_GLUE)
    ffi.set_source(
        "ndbridge._core._native", '#include "dlpack_capsule.h"\n#include "python_owner.h"'
    )
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
