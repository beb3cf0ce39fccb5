// How a model's inputs reach its dtypes. Floats are rounded to the dtype that the caller chose, but
// an integer always keeps its value.
#pragma once

#include "core/array.h"

namespace ndb {

// Whether converting the array to this dtype would change one of its values that is an integer.
bool changes_integers(const Array& array, DType dtype);

// Row-major, and on the array's own device. `name` is the input's, for a refusal.
Array as_input(const Array& given, DType wanted, std::string_view name);

}  // namespace ndb
