// Keeps NaN out of a gradient where the chain rule's product is 0 times NaN or infinity.
//
// That product is 0, except at a pole that the result uses: `sqrt(x) ** 2` at 0 has the factors 0
// and infinity too, and its slope is not 0. Nothing here changes a gradient of finite values.
#pragma once

#include "transforms/gradient/usage.h"

namespace ndb::gradient {

// What a sum of products is given where elements may be left out: zeros for NaN and infinity.
struct FiniteArguments {
  FiniteArguments(const Step& step, V gradient);
  Value g, y;
  Values operands;
};

// What a rule gave, with 0 in place of each needless NaN.
Value cleared(Usage& usage, const Site& at, V share);

}  // namespace ndb::gradient
