// A .npy file is refused, or else comes back the same after being written again.
#include "files/npy.h"

#include <cstdlib>

using namespace ndb;

namespace {

std::string file_of(const Array& array) {
  const auto* first = array.as<const char>();
  return npy_header(array.type()).append(first, first + array.type().bytes());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string written;
  try {
    written = file_of(read_npy(std::as_bytes(std::span(data, size))));
  } catch (const Error&) {
    return 0;
  }
  if (file_of(read_npy(std::as_bytes(std::span(written)))) != written) std::abort();
  return 0;
}
