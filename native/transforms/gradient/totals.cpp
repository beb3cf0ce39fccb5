#include "transforms/gradient/totals.h"

namespace ndb::gradient {
namespace {

const Dims& start_of(const Share& piece) { return piece.slice->list("start"); }
const Dims& step_of(const Share& piece) { return piece.slice->list("step"); }

// The one axis that all these slices cut, if there is one and they skip nothing.
std::optional<int> only_cut(const std::vector<Share>& pieces, const Dims& shape) {
  std::optional<int> cut;
  for (const Share& piece : pieces) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (step_of(piece)[axis] != 1) return std::nullopt;
      if (piece.values.shape[axis] == shape[axis]) continue;
      if (cut.value_or(axis) != axis) return std::nullopt;
      cut = axis;
    }
  }
  return cut;
}

// Slices of one axis that do not overlap, such as a loop over it takes, in one pass.
std::optional<Value> joined(const std::vector<Share>& pieces, V whole) {
  const std::optional<int> cut = only_cut(pieces, whole.shape);
  if (!cut) return std::nullopt;
  const int axis = *cut;
  std::vector<std::pair<int64_t, const Share*>> in_order;
  in_order.reserve(pieces.size());
  for (const Share& piece : pieces) in_order.emplace_back(start_of(piece)[axis], &piece);
  std::ranges::sort(in_order);
  Values parts;
  int64_t end = 0;
  const auto fill_to = [&](int64_t start) {
    if (start > end) parts.push_back(zeros(whole.shape.with(axis, start - end), whole));
  };
  for (const auto& [start, piece] : in_order) {
    if (start < end) return std::nullopt;
    fill_to(start);
    parts.push_back(piece->values);
    end = start + piece->values.shape[axis];
  }
  fill_to(whole.shape[axis]);
  return concat(parts, axis);
}

}  // namespace

void Totals::Total::add(V g, const Node& node) {
  Value own = summed_to(g, node.shape());
  dense = dense ? *dense + own : std::move(own);
}

void Totals::add(const Node& node, Share share) {
  Total& total = totals_[&node];
  if (share.slice == nullptr) return total.add(share.values, node);
  std::vector<int64_t> slice;
  for (const Dims& each : {start_of(share), step_of(share), share.values.shape})
    slice.insert(slice.end(), each.begin(), each.end());
  const auto [found, is_new] = total.pieces_by_slice.emplace(slice, total.pieces.size());
  if (is_new) return total.pieces.push_back(std::move(share));
  Value& so_far = total.pieces[found->second].values;
  so_far = so_far + share.values;
}

Value Totals::take(const Node& node) {
  const auto found = totals_.extract(&node);
  if (found.empty()) return zeros(node.shape(), node.value);
  Total& total = found.mapped();
  if (const std::optional<Value> all = joined(total.pieces, node.value)) {
    total.add(*all, node);
  } else {
    for (const Share& piece : total.pieces)
      total.add(among_zeros(piece.values, start_of(piece), step_of(piece), node.shape()), node);
  }
  return std::move(total.dense).value();
}

}  // namespace ndb::gradient
