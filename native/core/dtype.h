// Element types and how they promote.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace ndb {

// In the order of the ABI's NDB_BOOL to NDB_COMPLEX128.
enum class DType : uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
};
constexpr int kDTypeCount = 13;
// Only these have elementwise kernels.
constexpr int kRealDTypeCount = 11;

using ElementTypes = std::tuple<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                                uint32_t, uint64_t, float, double>;

constexpr int index_of(DType dtype) { return static_cast<int>(dtype); }
constexpr bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::complex64; }
constexpr bool is_inexact(DType dtype) { return dtype >= DType::float32; }
constexpr bool is_signed_integer(DType dtype) {
  return dtype >= DType::int8 && dtype <= DType::int64;
}
constexpr bool is_unsigned_integer(DType dtype) {
  return dtype >= DType::uint8 && dtype <= DType::uint64;
}
constexpr bool is_integer(DType dtype) { return dtype != DType::boolean && !is_inexact(dtype); }

// The dtype of a complex number's parts. Any other stays as it is.
constexpr DType real_dtype(DType dtype) {
  return is_complex(dtype) ? static_cast<DType>(index_of(dtype) - 2) : dtype;
}

// Each dtype's power of two is a hexadecimal digit, the first on the right, so that this needs no
// table in memory.
constexpr int64_t size_of(DType dtype) {
  return int64_t{1} << (0x43'32'3210'3210'0 >> 4 * index_of(dtype) & 0xF);
}

[[noreturn]] void refuse_complex(DType dtype);

template <class T, int Index = 0>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<Index, ElementTypes>>) {
    return static_cast<DType>(Index);
  } else {
    return dtype_of<T, Index + 1>();
  }
}

// Calls `body` with a zero of the dtype's C++ type. It refuses a complex dtype.
template <int Index = 0, class Body>
decltype(auto) with_element_type(DType dtype, const Body& body) {
  if constexpr (Index + 1 < kRealDTypeCount) {
    if (index_of(dtype) != Index) return with_element_type<Index + 1>(dtype, body);
  } else {
    if (is_complex(dtype)) refuse_complex(dtype);
  }
  return body(std::tuple_element_t<Index, ElementTypes>{});
}

// As with_element_type, for a dtype known to be a float.
template <class Body>
decltype(auto) with_float_type(DType dtype, const Body& body) {
  return with_element_type<index_of(DType::float32)>(dtype, body);
}

std::string_view to_text(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
DType dtype_numbered(int64_t number);

// The narrowest dtype that holds both, by NumPy's rules.
DType promote(DType a, DType b);

// The narrowest complex dtype that holds `dtype`.
inline DType complex_dtype(DType dtype) { return promote(dtype, DType::complex64); }

}  // namespace ndb
