// What core/dtype.h needs from the engine, which this library does not link to.
#include "core/dtype.h"
#include "core/error.h"

void ndb::refuse_complex(DType /*dtype*/) {
  fail(NDB_INTERNAL_ERROR, "a GPU kernel was given complex numbers, and not their parts");
}
