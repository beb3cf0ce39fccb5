// Elements as files store them.
#pragma once

#include <span>
#include <string>

#include "core/array.h"

namespace ndb {

// Copies row-major elements. `encoding` is a NumPy type string, or "<bf2" for bfloat16.
Array decode_array(std::string_view encoding, const Dims& shape, std::span<const std::byte> data);

// The size of such elements. Refuses an encoding or a shape that no array can have.
int64_t stored_bytes(std::string_view encoding, const Dims& shape);

// The NumPy type string of a dtype in this machine's memory.
std::string encoding_of(DType dtype);

}  // namespace ndb
