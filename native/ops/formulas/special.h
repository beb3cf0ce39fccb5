// The special functions. The CPU compiles them apart from the other formulas.
#pragma once

#include "ops/formulas/bessel.h"
#include "ops/formulas/beta.h"
#include "ops/formulas/entropy.h"
#include "ops/formulas/gamma.h"
#include "ops/formulas/incomplete.h"
#include "ops/formulas/normal.h"

namespace ndb::lanes {

constexpr auto kSpecial = kNormal + kGamma + kBeta + kIncomplete + kEntropy + kBessel;

}  // namespace ndb::lanes
