// The proof that a batch may be run in parts.
#pragma once

#include "program/graph_builder.h"

namespace ndb {

struct Batch {
  const Closure& closure;
  int64_t samples;
};

// Whether the graph for fewer samples gives each of them what the graph for the whole would.
// `batched` marks the first inputs whose first axis holds samples.
bool has_same_rows(const Batch& whole, const Batch& part, const std::vector<bool>& batched);

}  // namespace ndb
