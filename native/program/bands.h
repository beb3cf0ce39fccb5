// Runs consecutive kernels depth first: a band of samples, heads or rows goes through all of them
// on one thread. What lies between them then stays in that core's cache, and threads meet only at
// the end. Each kernel computes what it would have, so no bit changes.
#pragma once

#include <deque>

#include "program/plan.h"

namespace ndb {

struct Bands {
  struct Band {
    size_t body;
    std::vector<int64_t> offsets;  // in bytes, from each of the step's inputs and results
  };

  // One for each shape of band. Its inputs are the step's inputs and results, and `where` of a
  // constant is its storage in the outer plan.
  std::vector<Plan> bodies;
  std::vector<Band> bands;
  bool apart;                     // or else they take turns, and threads share each kernel
  std::deque<Graph::Node> nodes;  // windows, with a band's padding
};

void form_bands(Plan& plan, Backend& backend, int64_t threads);

}  // namespace ndb
