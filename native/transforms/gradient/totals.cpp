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

// Overlapping slices that each cover nearly all of a large array, as a stencil takes them. They are
// added without padding where they all meet, and with it only along the borders.
class Overlap {
 public:
  Overlap(const std::optional<Value>& dense, const std::vector<Share>& pieces, V whole)
      : whole_(whole), shared_{Dims::filled(whole.rank(), 0), whole.shape} {
    if (dense) pieces_.emplace_back(*dense, shared_);
    for (const Share& piece : pieces) {
      Box box{start_of(piece), start_of(piece)};
      for (int axis = 0; axis < whole.rank(); ++axis) {
        box.end[axis] += piece.values.shape[axis];
        skips_ = skips_ || step_of(piece)[axis] != 1;
      }
      pieces_.emplace_back(piece.values, box);
      shared_ = shared_.within(box);
    }
  }

  // Axes that no slice cuts do not count, so a batch's size decides nothing.
  bool pays() const {
    double all = 1;
    double shared = 1;
    for (int axis = 0; axis < whole_.rank(); ++axis) {
      if (shared_.shape()[axis] == whole_.shape[axis]) continue;
      all *= static_cast<double>(whole_.shape[axis]);
      shared *= static_cast<double>(shared_.shape()[axis]);
    }
    return !skips_ && pieces_.size() > 1 && whole_.count() > 0 && all >= kLeastCut &&
           shared > 0.8 * all;
  }

  Value total() const { return from_axis({Dims::filled(whole_.rank(), 0), whole_.shape}, 0); }

 private:
  // In elements. With fewer, the borders' ops cost more than padding does.
  static constexpr double kLeastCut = 16384;

  struct Box {
    Dims start, end;

    Dims shape() const { return past(start, end); }
    Box within(Box other) const {
      for (int axis = 0; axis < start.size(); ++axis) {
        other.start[axis] = std::max(other.start[axis], start[axis]);
        other.end[axis] = std::max(other.start[axis], std::min(other.end[axis], end[axis]));
      }
      return other;
    }
    Box cut(int axis, int64_t from, int64_t to) const {
      return {start.with(axis, from), end.with(axis, to)};
    }
  };

  static Dims past(const Dims& origin, Dims position) {
    for (int axis = 0; axis < origin.size(); ++axis) position[axis] -= origin[axis];
    return position;
  }

  Value from_axis(const Box& box, int axis) const {
    if (axis == whole_.rank()) return sum_in(box);
    const int64_t from = shared_.start[axis];
    const int64_t to = shared_.end[axis];
    Values parts;
    if (from > 0) parts.push_back(sum_in(box.cut(axis, 0, from)));
    parts.push_back(from_axis(box.cut(axis, from, to), axis + 1));
    if (to < box.end[axis]) parts.push_back(sum_in(box.cut(axis, to, box.end[axis])));
    return parts.size() == 1 ? parts[0] : concat(parts, axis);
  }

  Value sum_in(const Box& box) const {
    const Dims steps = Dims::filled(whole_.rank(), 1);
    std::optional<Value> sum;
    for (const auto& [values, own] : pieces_) {
      const Box part = own.within(box);
      Value term = zeros(box.shape(), whole_);
      if (part.shape().product() > 0) {
        term = op<"slice">(
            {values},
            {{"start", past(own.start, part.start)}, {"step", steps}, {"count", part.shape()}});
        if (term.shape != box.shape())
          term = among_zeros(term, past(box.start, part.start), steps, box.shape());
      }
      sum = sum ? *sum + term : std::move(term);
    }
    return std::move(sum).value();
  }

  V whole_;
  Box shared_;
  std::vector<std::pair<Value, Box>> pieces_;
  bool skips_ = false;
};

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
  if (total.pieces.empty()) return std::move(total.dense).value();
  if (const Overlap overlap(total.dense, total.pieces, node.value); overlap.pays())
    return overlap.total();
  if (const std::optional<Value> all = joined(total.pieces, node.value)) {
    total.add(*all, node);
  } else {
    for (const Share& piece : total.pieces)
      total.add(among_zeros(piece.values, start_of(piece), step_of(piece), node.shape()), node);
  }
  return std::move(total.dense).value();
}

}  // namespace ndb::gradient
