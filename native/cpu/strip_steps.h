// Chooses the instructions for a run of cheap links, with few loads and stores.
#pragma once

#include <map>

#include "cpu/nest_links.h"

namespace ndb::cpu {

// An instruction whose operands are still values of the nest.
struct StripStep {
  StripForm form;
  std::vector<int> values = {};
};

// `in_memory` has the links' operands from outside, and those of their results that must be stored.
// The steps may store others too, to read them again.
std::vector<StripStep> strip_steps(std::span<const NestLink> links,
                                   const std::map<int, StripOperand>& in_memory);

}  // namespace ndb::cpu
