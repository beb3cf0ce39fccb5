#include "core/scalar.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/error.h"

namespace ndb {
namespace {

template <class Body>
auto with_number(const Scalar::Value& value, const Body& body) {
  return std::visit(
      [&](auto held) {
        if constexpr (std::is_same_v<decltype(held), HugeInteger>) {
          return body(held.nearest);
        } else {
          return body(held);
        }
      },
      value);
}

template <class To, class From>
bool in_range(From number) {
  if constexpr (std::is_floating_point_v<To> || std::is_same_v<To, bool> ||
                std::is_same_v<From, bool>) {
    return true;
  } else if constexpr (std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    const double whole = std::trunc(number);
    return whole >= static_cast<double>(Limits::min()) && whole < std::ldexp(1.0, Limits::digits);
  } else {
    return std::in_range<To>(number);
  }
}

}  // namespace

DType Scalar::dtype() const {
  constexpr std::array kByAlternative{DType::boolean, DType::int64, DType::uint64, DType::int64,
                                      DType::float64};
  return kByAlternative[value_.index()];
}

bool Scalar::fits(DType dtype) const {
  if (holds<HugeInteger>()) return !ndb::is_integer(dtype);
  return with_element_type(dtype, [&]<class To>(To) {
    return with_number(value_, [](auto number) { return in_range<To>(number); });
  });
}

void Scalar::write(DType dtype, void* element) const {
  if (!fits(dtype)) {
    std::array<char, 32> digits{};
    with_number(value_,
                [&](auto number) { std::to_chars(digits.begin(), digits.end() - 1, +number); });
    fail(NDB_OVERFLOW, digits.data(), " does not fit in ", dtype);
  }
  with_element_type(dtype, [&]<class To>(To) {
    const To converted = with_number(value_, [](auto number) { return static_cast<To>(number); });
    std::memcpy(element, &converted, sizeof converted);
  });
}

Scalar Scalar::for_comparison() const {
  const auto* huge = std::get_if<HugeInteger>(&value_);
  return huge == nullptr ? *this : Scalar(std::copysign(HUGE_VAL, huge->nearest));
}

}  // namespace ndb
