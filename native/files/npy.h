// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <span>
#include <string>

#include "core/array.h"

namespace ndb {

// The result is row-major.
Array read_npy(std::span<const std::byte> file);

// What precedes the row-major elements.
std::string npy_header(const Type& type);

}  // namespace ndb
