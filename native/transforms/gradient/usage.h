// Which elements of each value on a tape the result depends on.
//
// A gradient of 0 does not tell: that of `sqrt(x)` at 0 is 0 both in `where(x > 1, sqrt(x), 1)`,
// which does not use it, and in `sqrt(x) ** 2`, which does. But it is all that crosses the edge of
// a call, so there it has to.
#pragma once

#include "transforms/gradient/totals.h"

namespace ndb::gradient {

// By a node's number: what the form of the tape alone tells.
Uses uses_of(const Steps& tape, std::span<const Seed> seeds);

// As a rule, with 0 only for elements of the operand that the `used` ones of a result do not need.
Share passed_back(const Step& step, int position, V used);

class Usage {
 public:
  Usage(const Steps& tape, std::span<const Seed> seeds)
      : uses_(uses_of(tape, seeds)), seeds_(seeds), pending_(tape.steps.rbegin()) {}

  Use of(const Node* node) const { return uses_[node->number]; }

  // True for each element of the step's result that nothing depends on. It takes a second sweep,
  // which goes only as far as it is asked to, and cannot go back.
  Value unused(const Step& step);
  // Likewise, for each of its results: 0 for those elements.
  const Values& used_results(const Step& step);

  // The gradient that a call has given an operand.
  void note(const Node* operand, V gradient) { given_.emplace(operand, gradient); }

 private:
  Value used(const Node& node);
  void visit(const Step& step);

  Uses uses_;
  std::span<const Seed> seeds_;  // until the second sweep starts
  std::deque<Step>::const_reverse_iterator pending_;
  std::multimap<const Node*, Value> given_;
  Totals totals_;
  const Step* last_ = nullptr;
  Values used_of_last_;
};

}  // namespace ndb::gradient
