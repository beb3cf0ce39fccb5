// Where values repeat, the gradient of V f(w) V^H needs the slope of f times what the vectors were
// weighted by. No rule is given that, and the gradients that it is given can be just those of a
// function that ignores the values. Only the form of the tape tells the two apart.
#pragma once

#include <unordered_map>

#include "transforms/gradient/steps.h"

namespace ndb::gradient {

class RepeatedValues {
 public:
  // Has the step's gradient refused if a value repeats, and both it and its vector are used.
  // `used` gives, for each result, 0 where nothing depends on it.
  void check(const Step& step, Values& gradients, const std::function<Values()>& used);

 private:
  // By operand, since the values may come from another step, as they do in a second derivative.
  struct Seen {
    bool has_used_values = false;
    std::optional<Value> repeats;  // true for each value that does, if its vector is used
  };
  std::unordered_map<const Node*, Seen> eigenvalues_, singular_values_;
};

}  // namespace ndb::gradient
