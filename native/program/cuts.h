// How one kernel's work divides along the outermost axis of its result.
#pragma once

#include "ops/window.h"
#include "program/plan.h"

namespace ndb {

struct Cut {
  static constexpr int kWhole = -1;

  // What some positions of the result read of the first operand.
  struct Span {
    int64_t first;
    int64_t count;
    int64_t before = 0;  // padding
    int64_t after = 0;
  };

  // Nothing if a part of the result is not the same kernel on parts of the inputs.
  static std::optional<Cut> of(const Plan& plan, const Plan::Kernel& kernel);

  // Whether neighbouring parts read some of the same elements of the first operand.
  bool overlaps() const;
  Span span_of(int64_t first, int64_t count) const;
  // The kernel's node or nest for `count` positions.
  Graph::Node narrowed(const Graph::Node& node, const Span& span) const;
  static Nest narrowed(Nest nest, int64_t count);

  int64_t length;
  std::vector<int> axes;                           // of the inputs and then the results, or kWhole
  std::shared_ptr<const Window> window = nullptr;  // if the axis is the first that it slides along
};

}  // namespace ndb
