// The best classes of each sample.
#pragma once

#include "model/model.h"

namespace ndb {

// Both have shape (samples, k), best first. Ties go to the lower index.
struct Ranking {
  Array indices;
  Array probabilities;
};

// Refuses a model that is no classifier, or whose scores are of an unknown kind.
void check_classifier(const Model& model);

Ranking classify(const Model& model, const Array& batch, int64_t top_k);

}  // namespace ndb
