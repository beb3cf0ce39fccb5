// The form of an elementwise op: a struct with a `name`, a typing rule and `apply` over lanes.
#pragma once

#include <cstdint>

#include "ops/lanes.h"

namespace ndb {

// How an elementwise op treats the dtype that its operands promote to.
enum class Typing : uint8_t {
  any,         // keeps it
  numeric,     // keeps it, but refuses bool
  counting,    // keeps it, but bool becomes int8
  floating,    // integers become the narrowest float that holds them
  quotient,    // integers become float64
  bitwise,     // keeps it, but refuses floats
  shift,       // refuses floats, and bool becomes int8
  logical,     // operands become bool
  comparison,  // gives bool, exactly for every pair of integers
  predicate,   // as `floating`, but gives bool
  selection,   // the first operand becomes bool; the others promote
};

// The formulas of these rules take several times as long as an addition.
constexpr bool is_costly(Typing rule) {
  return rule == Typing::floating || rule == Typing::counting;
}

constexpr int kMaxArity = 4;

template <int Arity, Typing Rule>
struct Formula {
  static constexpr int kArity = Arity;
  static constexpr Typing kTyping = Rule;
  static constexpr bool kOnFloats =
      Rule != Typing::bitwise && Rule != Typing::shift && Rule != Typing::logical;
  static constexpr bool kOnIntegers = Rule != Typing::floating && Rule != Typing::quotient &&
                                      Rule != Typing::predicate && Rule != Typing::logical;
  static constexpr bool kOnBool = Rule == Typing::any || Rule == Typing::bitwise ||
                                  Rule == Typing::logical || Rule == Typing::comparison ||
                                  Rule == Typing::selection;
  static constexpr bool kGivesBool = Rule == Typing::comparison || Rule == Typing::predicate;
};

template <class... Items>
struct List {};

template <class... Left, class... Right>
constexpr List<Left..., Right...> operator+(List<Left...> /*left*/, List<Right...> /*right*/) {
  return {};
}

}  // namespace ndb
