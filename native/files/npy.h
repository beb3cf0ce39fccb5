// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <span>
#include <string>

#include "core/array.h"

namespace ndb {

struct NpyLayout {
  std::string encoding;
  bool fortran_order = false;
  Dims shape;
};

// Where the elements begin. `start` holds the file's first NDB_NPY_PREFIX_BYTES at least.
int64_t npy_header_bytes(std::span<const std::byte> start, int64_t file_bytes);

// `start` holds the whole header. Refuses a file that the elements would not fill exactly.
NpyLayout npy_layout(std::span<const std::byte> start, int64_t file_bytes);

// The result is row-major.
Array read_npy(std::span<const std::byte> file);

// What precedes the row-major elements.
std::string npy_header(const Type& type);

}  // namespace ndb
