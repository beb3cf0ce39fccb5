// Ops on the boxes that detectors give.
#include "ops/rules.h"

namespace ndb {
namespace {

// Greedy non-maximum suppression, from the operands boxes, scores, threshold and, optionally,
// classes. The boxes and classes broadcast over the scores' leading axes.
Type suppress_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims& boxes = operands[0].shape;
  Dims shape = operands[1].shape;
  require(!shape.empty(), "the scores need an axis");
  require(boxes.size() >= 2 && boxes.back() == 4 && boxes[boxes.size() - 2] == shape.back() &&
              broadcasts_to(boxes.first(boxes.size() - 1), shape),
          "scores of shape ", shape, " need four corners each, got boxes of shape ", boxes);
  require(operands[2].shape.empty(), "the threshold must be a number");
  if (operands.size() == 4) {
    require(broadcasts_to(operands[3].shape, shape), "scores of shape ", shape,
            " need a class each, got shape ", operands[3].shape);
    operands[3].read_as = DType::int64;
  }
  read_all_as(operands.first(3), as_float(common_dtype(operands.first(2))));
  shape.back() = attributes.number("limit");
  require(shape.back() >= 0, "the limit cannot be negative, got ", shape.back());
  return {DType::int64, shape};
}

double suppress_work(const CallTypes& call) {
  const Dims& scores = call.shape(1);
  return count_of(scores) * static_cast<double>(std::min(call.result.back(), scores.back()));
}

// The boxes have an axis more than the scores.
int follow_suppress(Samples& at) {
  const int axis = follow_broadcast(at) + (at.operand == 0 ? 1 : 0);
  return axis < at.result.size() - 1 ? axis : kMixed;
}

}  // namespace

std::vector<Op> box_ops() {
  return {
      Op("suppress", {3, 4}, "limit", suppress_rule, kNoIndices, suppress_work, follow_suppress),
  };
}

}  // namespace ndb
