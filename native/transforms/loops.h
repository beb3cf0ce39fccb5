// Loops and branches over functions of arrays. Each body is traced once, and may capture values.
#pragma once

#include "program/graph_builder.h"

namespace ndb {

// `step` takes the carry and then a row of each of `xs`, and gives the next carry and then its
// outputs. The result is the last carry, and then each output of every step, stacked.
Values scan(const Body& step, const Values& carry, const Values& xs, int64_t length, bool reverse);

// `keep_going` gives one bool, and `body` the next carry.
Values while_loop(const Body& keep_going, const Body& body, const Values& carry);

Values cond(const Value& test, const Body& if_true, const Body& if_false, const Values& operands);

}  // namespace ndb
