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
    if (code[0] == 'O')
      fail(NDB_INVALID_TYPE,
           "arrays of Python objects are not supported, and nothing is unpickled");
  }
  fail(NDB_INVALID_TYPE, "elements of type ", quoted(encoding), " are not supported");
}

Array widened(std::string_view encoding, const Dims& shape, const std::byte* data) {
  const auto widen = encoding.ends_with("bf2") ? from_bfloat16 : from_float16;
  const int high = encoding[0] == '>' ? 0 : 1;
  Array array = new_array({DType::float32, shape});
  parallel_ranges(array.count(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) {
      const auto byte = [&](int which) { return std::to_integer<unsigned>(data[2 * at + which]); };
      array.as<float>()[at] = widen(static_cast<uint16_t>(byte(high) << 8U | byte(1 - high)));
    }
  });
  return array;
}

}  // namespace

std::string encoding_of(DType dtype) {
  const std::string_view name = to_text(dtype);
  return join(size_of(dtype) == 1 ? "|" : "<", name.substr(0, 1), size_of(dtype));
}

int64_t stored_bytes(std::string_view encoding, const Dims& shape) {
  const Type type{stored_dtype(encoding), shape};
  check_shape(shape);
  return type.bytes();
}

Array decode_array(std::string_view encoding, const Dims& shape, std::span<const std::byte> data) {
  const int64_t needed = stored_bytes(encoding, shape);
  require(needed == std::ssize(data), "shape ", shape, " of ", quoted(encoding), " needs ", needed,
          " bytes, but there are ", data.size());
  if (encoding.ends_with("f2")) return widened(encoding, shape, data.data());

  Array array = new_array({stored_dtype(encoding), shape});
  const int64_t size = size_of(array.dtype);
  parallel_ranges(array.count(), 1, [&](int64_t begin, int64_t end) {
    std::memcpy(array.at(begin), data.data() + begin * size, (end - begin) * size);
    if (encoding[0] != '>') return;
    const int64_t word = size_of(real_dtype(array.dtype));
    for (std::byte* at = array.at(begin); at < array.at(end); at += word)
      std::reverse(at, at + word);
  });
  return array;
}

}  // namespace ndb
