#include "model/inputs.h"

#include <bit>
#include <limits>
#include <utility>

#include "core/words.h"
#include "ops/eager.h"

namespace ndb {
namespace {

// The binary digits of a float's significand, or of an integer without its sign.
int digits_of(DType dtype) {
  return with_element_type(dtype, []<class T>(T) { return std::numeric_limits<T>::digits; });
}

int bit_count(uint64_t value) { return 64 - std::countl_zero(value); }

bool has_sign(DType dtype) { return is_float(dtype) || is_signed_integer(dtype); }

// The first integer that the dtype cannot hold, as text.
std::optional<std::string> first_changed(const Array& array, DType dtype) {
  if (is_inexact(array.dtype)) return std::nullopt;
  const int digits = digits_of(dtype);
  const bool widens =
      digits_of(array.dtype) <= digits && (has_sign(dtype) || !has_sign(array.dtype));
  if (widens) return std::nullopt;

  const auto holds = [&](auto value) {
    const bool negative = std::cmp_less(+value, 0);
    const auto bits = static_cast<uint64_t>(+value);
    if (!is_float(dtype))
      return (has_sign(dtype) || !negative) && bit_count(negative ? ~bits : bits) <= digits;
    const uint64_t size = negative ? -bits : bits;
    return bit_count(size) - std::countr_zero(size) <= digits;
  };
  const Array host = as_row_major(on_device(array, Device::cpu), array.dtype);
  return with_element_type(array.dtype, [&]<class T>(T) -> std::optional<std::string> {
    if constexpr (std::is_integral_v<T>) {
      const std::span values(host.as<T>(), host.count());
      const auto found = std::ranges::find_if_not(values, holds);
      if (found != values.end()) return to_text(*found);
    }
    return std::nullopt;
  });
}

}  // namespace

bool changes_integers(const Array& array, DType dtype) {
  return first_changed(array, dtype).has_value();
}

Array as_input(const Array& given, DType wanted, std::string_view name) {
  const std::optional<std::string> changed = first_changed(given, real_dtype(wanted));
  if ((is_complex(given.dtype) && !is_complex(wanted)) ||
      (!is_inexact(wanted) && (changed || (is_float(given.dtype) && given.count() > 0)))) {
    fail(NDB_INVALID_TYPE, "input ", quoted(name), " is ", wanted, ", which cannot hold these ",
         given.dtype, " values");
  }
  if (changed) {
    fail(NDB_INVALID_TYPE, "input ", quoted(name), " has the integer ", *changed, ", which ",
         wanted, " would round. ",
         changes_integers(given, DType::float64) ? "Subtract an offset from it"
                                                 : "Run the model in float64",
         ", or convert the input to floats to have it rounded");
  }
  return as_row_major(given, wanted);
}

}  // namespace ndb
