// Reverse-mode differentiation of a function of arrays. Its inputs may be arrays or any recorder's
// values, so a gradient can be compiled, batched and differentiated again.
#pragma once

#include "program/graph_builder.h"

namespace ndb {

namespace gradient {
struct Node;
class Steps;
}  // namespace gradient

// As NDB_USE in ndbridge.h.
enum class Use : uint8_t { whole, outweighed, partial, none };
using Uses = std::vector<Use>;

// A call of a body, which keeps what its vector-Jacobian products need.
class Vjp {
 public:
  // `chosen` has the positions of the inputs to differentiate, which must hold floats.
  Vjp(const Body& body, const Values& inputs, const std::vector<int>& chosen);

  const Values& outputs() const { return outputs_; }

  // The gradients of the chosen inputs, given a cotangent of each output's type. They may be
  // read-only views. An integer output's cotangent is ignored, and so is one whose use is `none`.
  // By default every use is `partial`: an element whose cotangent is 0 adds nothing, even if it
  // holds NaN. It may be called many times, and with the values of a newer recorder.
  Values pull_back(const Values& cotangents, const Uses& uses = {}) const;

  // How outputs that are so used use the chosen inputs.
  Uses uses_of_inputs(const Uses& uses) const;

 private:
  std::shared_ptr<gradient::Steps> steps_;
  Values outputs_;
  std::vector<const gradient::Node*> output_nodes_;  // null for one that is not differentiated
};

// All of the outputs, and then the gradients of the first, which must be one float.
Values value_and_grad(const Body& body, const Values& inputs, const std::vector<int>& chosen);

}  // namespace ndb
