// Every elementwise formula. The op table and each back end's kernels are generated from this list.
#pragma once

#include "ops/formulas/arithmetic.h"
#include "ops/formulas/bitwise.h"
#include "ops/formulas/error_function.h"
#include "ops/formulas/exponential.h"
#include "ops/formulas/hyperbolic.h"
#include "ops/formulas/inverse_trigonometric.h"
#include "ops/formulas/ordering.h"
#include "ops/formulas/piecewise.h"
#include "ops/formulas/power.h"
#include "ops/formulas/representation.h"
#include "ops/formulas/rounding.h"
#include "ops/formulas/special.h"
#include "ops/formulas/trigonometric.h"

namespace ndb {

constexpr auto kElementaryFormulas =
    lanes::kArithmetic + lanes::kOrdering + lanes::kPiecewise + lanes::kRounding +
    lanes::kExponential + lanes::kPower + lanes::kTrigonometric + lanes::kInverseTrigonometric +
    lanes::kHyperbolic + lanes::kErrorFunction + lanes::kRepresentation + lanes::kBitwise;
constexpr auto kFormulas = kElementaryFormulas + lanes::kSpecial;

template <class... Formulas>
constexpr int count_of(List<Formulas...> /*formulas*/) {
  return sizeof...(Formulas);
}

// Calls visit(position, Formula{}) for each.
template <class Visit, class... Formulas>
constexpr void for_each_formula(List<Formulas...> /*formulas*/, const Visit& visit) {
  int position = 0;
  (visit(position++, Formulas{}), ...);
}

}  // namespace ndb
