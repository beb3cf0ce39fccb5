#include "core/dtype.h"

#include <algorithm>

#include "core/error.h"

namespace ndb {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames{
    "bool",   "int8",   "int16",   "int32",   "int64",     "uint8",     "uint16",
    "uint32", "uint64", "float32", "float64", "complex64", "complex128"};

static_assert(index_of(DType::uint8) == NDB_UINT8 && index_of(DType::complex128) == NDB_COMPLEX128);

}  // namespace

std::string_view to_text(DType dtype) { return kNames[index_of(dtype)]; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

DType dtype_numbered(int64_t number) {
  if (number < 0 || number >= kDTypeCount)
    fail(NDB_INVALID_TYPE, "no dtype has the number ", number);
  return static_cast<DType>(number);
}

void refuse_complex(DType dtype) { fail(NDB_INVALID_TYPE, "not defined for ", dtype, " operands"); }

DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (is_complex(high)) {
    const bool is_wide = promote(real_dtype(low), real_dtype(high)) == DType::float64;
    return is_wide ? DType::complex128 : DType::complex64;
  }
  if (high == DType::float32 && is_integer(low) && size_of(low) > 2) return DType::float64;
  if (!is_signed_integer(low) || !is_unsigned_integer(high)) return high;
  if (high == DType::uint64) return DType::float64;
  const int twice_as_wide = index_of(high) - index_of(DType::uint8) + index_of(DType::int16);
  return std::max(low, static_cast<DType>(twice_as_wide));
}

}  // namespace ndb
