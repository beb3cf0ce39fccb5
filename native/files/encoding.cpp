#include "files/encoding.h"

#include <bit>
#include <cmath>

#include "core/thread_pool.h"
#include "core/words.h"
#include "ops/eager.h"

namespace ndb {
namespace {

static_assert(std::endian::native == std::endian::little);

float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

float from_float16(uint16_t bits) {
  const uint32_t shifted = (bits & 0x7FFFU) << 13U;
  const bool finite = (bits & 0x7C00U) != 0x7C00U;
  // The product moves the exponent's bias from 15 to 127, and is exact for subnormals too.
  const float size = finite ? std::bit_cast<float>(shifted) * 0x1p112F
                            : std::bit_cast<float>(shifted | 0x7F800000U);
  return (bits & 0x8000U) != 0 ? -size : size;
}

DType stored_dtype(std::string_view encoding) {
  if (encoding.size() >= 2 && std::string_view("<>|=").find(encoding[0]) != encoding.npos) {
    const std::string_view code = encoding.substr(1);
    if (code == "f2" || code == "bf2") return DType::uint16;
    for (int number = 0; number < kDTypeCount; ++number) {
      if (encoding_of(dtype_numbered(number)).substr(1) == code) return dtype_numbered(number);
    }
    if (code[0] == 'c') fail(NDB_INVALID_TYPE, "complex numbers are not supported");
    if (code[0] == 'O')
      fail(NDB_INVALID_TYPE,
           "arrays of Python objects are not supported, and nothing is unpickled");
  }
  fail(NDB_INVALID_TYPE, "elements of type ", quoted(encoding), " are not supported");
}

}  // namespace

std::string encoding_of(DType dtype) {
  const std::string_view name = to_text(dtype);
  return join(size_of(dtype) == 1 ? "|" : "<", name.substr(0, 1), size_of(dtype));
}

Array decode_array(std::string_view encoding, const Dims& shape, std::span<const std::byte> data) {
  const Type type{stored_dtype(encoding), shape};
  check_shape(shape);
  require(type.bytes() == std::ssize(data), "shape ", shape, " of ", quoted(encoding), " needs ",
          type.bytes(), " bytes, but there are ", data.size());
  Array stored = new_array(type);
  const int64_t size = size_of(type.dtype);
  parallel_ranges(stored.count(), 1, [&](int64_t begin, int64_t end) {
    std::memcpy(stored.at(begin), data.data() + begin * size, (end - begin) * size);
    if (encoding[0] != '>') return;
    for (int64_t at = begin; at < end; ++at) std::reverse(stored.at(at), stored.at(at + 1));
  });
  if (!encoding.ends_with("f2")) return stored;

  Array widened = new_array({DType::float32, shape});
  std::transform(stored.as<uint16_t>(), stored.as<uint16_t>() + stored.count(), widened.as<float>(),
                 encoding.ends_with("bf2") ? from_bfloat16 : from_float16);
  return widened;
}

}  // namespace ndb
