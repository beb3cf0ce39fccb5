// The rules for loops and branches, which differentiate the graphs that those run.
#pragma once

#include "transforms/gradient/steps.h"

namespace ndb::gradient {

struct LoopCall {
  Values results;
  CallRule rule;
};

// Applies `scan`, `while` or `cond`, and keeps what its gradient needs.
LoopCall called(const Op& op, const Attributes& attributes, const Values& operands);

}  // namespace ndb::gradient
