// Reductions of a chain's output, which is never stored whole.
#include <cmath>

#include "core/local_buffer.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/chain.h"
#include "cpu/drivers.h"
#include "cpu/eager_nest.h"
#include "cpu/nest_kernels.h"
#include "cpu/reduce.h"
#include "ops/builder.h"
#include "ops/host.h"
#include "ops/layout.h"

namespace ndb::cpu {
namespace {

using build::entry;
using Views = SmallVector<View, Traversal::kUsualArrays>;

// A chain's output in the row-major order of some permutation of its axes.
class Slabs {
 public:
  Slabs(const Chain& chain, const Dims& order) : chain_(chain), axes_(traversal_of(chain, order)) {
    if (axes_.shape.empty()) {
      axes_.shape.push_back(1);
      for (Dims& strides : axes_.strides) strides.push_back(0);
    }
    const Dims& strides = axes_.strides[0];
    is_plain_copy_ = only_copies(chain) && strides.size() <= 2 &&
                     std::abs(strides[0]) >= std::abs(strides.back());
  }

  // Whether a few elements at a time cost no more each than many do.
  bool is_plain_copy() const { return is_plain_copy_; }

  // A run of elements is a few boxes, each of which is whole along all but its first axis.
  void compute(int64_t first, int64_t count, std::byte* to) const {
    const Dims& shape = axes_.shape;
    while (count > 0) {
      int axis = shape.size() - 1;
      int64_t inner = 1;
      while (axis > 0 && first % (inner * shape[axis]) == 0 && count >= inner * shape[axis])
        inner *= shape[axis--];
      const int64_t length = std::min(count / inner, shape[axis] - first / inner % shape[axis]);
      compute_box(first, shape.from(axis).with(0, length), to);
      first += length * inner;
      count -= length * inner;
      to += length * inner * size_of(chain_.output.dtype);
    }
  }

 private:
  void compute_box(int64_t first, const Dims& box, std::byte* to) const {
    const DType dtype = chain_.output.dtype;
    if (is_plain_copy()) {
      const Dims& strides = axes_.strides[0];
      return kernels().copies[size_of(dtype)](
          {chain_.inputs[0].at(offset_at(first, axes_.shape, strides)), strides[0], strides.back()},
          {to, box.back(), 1}, box.size() == 2 ? box[0] : 1, box.back());
    }
    Views inputs;
    for (const View& input : chain_.inputs) {
      const Dims& strides = axes_.strides[inputs.size()];
      inputs.push_back(without_repeats(input.laid_out(
          box, strides.from(strides.size() - box.size()), offset_at(first, axes_.shape, strides))));
    }
    run_chain({chain_.links, inputs, {to, dtype, box, row_major_strides(box)}});
  }

  static Traversal traversal_of(const Chain& chain, const Dims& order) {
    return {chain.inputs,
            {nullptr, chain.output.dtype, chain.output.shape,
             dense_strides(chain.output.shape, order)}};
  }

  const Chain& chain_;
  Traversal axes_;
  bool is_plain_copy_;
};

// One piece of a long line of floats, in parts that stay in L1. Each is a subtree of the whole.
void reduce_by_parts(Reducer reducer, const Slabs& slabs, DType dtype, int64_t first,
                     int64_t length, std::byte* room, std::byte* to) {
  constexpr int64_t kPartBytes = 16384;
  const int64_t size = size_of(dtype);
  const auto fold = kernels().of(dtype).nests->folds[static_cast<int>(reducer)];
  std::byte* const groups = room + kPartBytes;
  int64_t used = 0;
  for (int64_t at = 0; at < length; at += kPartBytes / size, used += kGroupBytes) {
    const int64_t terms = std::min(kPartBytes / size, length - at);
    slabs.compute(first + at, terms, room);
    fold(room, terms, groups + used);
  }
  kernels_for(reducer, dtype).lines(groups, used / size, 0, 1, to);
}

// Reduces `count` lines of `length` terms each, from the term numbered `first` on.
void reduce_slabs(Reducer reducer, const Slabs& slabs, DType dtype, int64_t first, int64_t length,
                  int64_t count, const View& out) {
  const auto kernel = kernels_for(reducer, dtype).lines;
  if (length <= kLongestColumns) {
    const int64_t batch = std::min(kLongestColumns / length, count);
    return parallel_ranges(count, 2 * length, [&](int64_t begin, int64_t end) {
      LocalBuffer slab(batch * length * size_of(dtype));
      for (; begin < end; begin += batch) {
        const int64_t lines = std::min(batch, end - begin);
        slabs.compute(first + begin * length, lines * length, slab.data());
        kernel(slab.data(), length, length, lines, out.at(begin));
      }
    });
  }
  const int64_t pieces = divide_up(length, kLongestColumns);
  const Array partials = new_array({out.dtype, {count, pieces}});
  parallel_ranges(count * pieces, kLongestColumns, [&](int64_t begin, int64_t end) {
    LocalBuffer slab(kLongestColumns * size_of(dtype));
    for (; begin < end; ++begin) {
      const int64_t start = begin % pieces * kLongestColumns;
      const int64_t terms = std::min(kLongestColumns, length - start);
      const int64_t own = first + begin / pieces * length + start;
      if (is_float(dtype) && slabs.is_plain_copy()) {
        reduce_by_parts(reducer, slabs, dtype, own, terms, slab.data(), partials.at(begin));
      } else {
        slabs.compute(own, terms, slab.data());
        kernel(slab.data(), terms, terms, 1, partials.at(begin));
      }
    }
  });
  reduce_last_axis(reducer, {partials}, out.laid_out({count}, {1}));
}

// A kernel that computes a chain's terms itself, and the two inputs that it reads.
struct Match {
  Fold fold;
  int x;
  int other;
};

bool holds(const View& input, double wanted) {
  if (input.count() != 1) return false;
  const double value = input.dtype == DType::float32 ? *input.as<float>() : *input.as<double>();
  return value == wanted && std::signbit(value) == std::signbit(wanted);
}

std::optional<Match> match_of(Reducer reducer, const Chain& chain) {
  const DType dtype = chain.output.dtype;
  const auto is_alike = [&](const View& input) { return input.dtype == dtype; };
  if (!is_float(dtype) || reducer == Reducer::product || chain.links.size() > 2 ||
      !std::ranges::all_of(chain.inputs, is_alike))
    return std::nullopt;
  const int made = static_cast<int>(chain.inputs.size());  // by the first link
  const Link& first = chain.links.front();
  const Link& last = chain.links.back();
  const auto [a, b, unused, none] = first.operands;
  if (first.op == &entry<"isnan">() && last.op == &entry<"where">() && last.operands[0] == made &&
      last.operands[1] < made && last.operands[2] == a) {
    const auto [fold, filler] = reducer == Reducer::sum ? std::pair(Fold::sum_of_numbers, 0.0)
                                : reducer == Reducer::max
                                    ? std::pair(Fold::max_of_numbers, -HUGE_VAL)
                                    : std::pair(Fold::min_of_numbers, HUGE_VAL);
    if (holds(chain.inputs[last.operands[1]], filler)) return Match{fold, a, a};
  }
  if (reducer != Reducer::sum) return std::nullopt;
  if (chain.links.size() == 2) {
    const bool squares =
        last.op == &entry<"multiply">() && last.operands[0] == made && last.operands[1] == made;
    if (squares && first.op == &entry<"subtract">()) return Match{Fold::sum_of_deviations, a, b};
  } else if (first.op == &entry<"abs">()) {
    return Match{Fold::sum_of_sizes, a, a};
  } else if (first.op == &entry<"multiply">()) {
    const bool swaps = chain.inputs[a].count() < chain.inputs[b].count();
    return Match{Fold::sum_of_products, swaps ? b : a, swaps ? a : b};
  }
  return std::nullopt;
}

// Gives false unless the arrays lie as the kernel needs.
bool reduce_in_registers(Reducer reducer, const Chain& chain, const Match& match, const Dims& axes,
                         const View& out) {
  const auto lines_of = [&](int input) {
    const View whole = chain.inputs[input].broadcast(chain.output.shape);
    return lines_in_place(whole, axes, axes_in_order(whole.rank()));
  };
  const std::optional<View> x = lines_of(match.x);
  const std::optional<View> other = lines_of(match.other);
  if (!x || !other || x->strides.contains(0)) return false;
  const bool per_result = match.fold == Fold::sum_of_deviations;
  const int64_t unit = std::ranges::find(x->strides, 1) - x->strides.begin();
  if (x->strides.back() == 1) {
    if (other->strides.back() != (per_result ? 0 : 1)) return false;
  } else if (unit == x->rank() || std::ranges::count(x->strides, -1) > 0 ||
             std::ranges::count(x->strides, 1) > 1 || other->strides[unit] != 1 ||
             other->strides.back() != (per_result ? 0 : x->strides.back())) {
    return false;
  }
  const Dims shape = x->shape.first(x->rank() - 1);
  reduce_last_axis(reducer,
                   {*x, &kernels().of(x->dtype).folds[static_cast<int>(match.fold)], *other},
                   out.laid_out(shape, row_major_strides(shape)));
  return true;
}

}  // namespace

void reduce_by_slabs(Reducer reducer, const Chain& terms, const Dims& order, int reduced,
                     const View& out) {
  const Slabs slabs(terms, order);
  const DType dtype = terms.output.dtype;
  const int64_t length = permuted(terms.output.shape, order.from(order.size() - reduced)).product();
  if (out.dtype != DType::boolean || out.count() > 1)
    return reduce_slabs(reducer, slabs, dtype, 0, length, out.count(), out);
  // `any` and `all` take ever longer stretches, until one of them decides the answer.
  for (int64_t first = 0, most = 256; first < length; first += most, most *= 32) {
    reduce_slabs(reducer, slabs, dtype, first, std::min(most, length - first), 1, out);
    if (*out.as<bool>() == (reducer == Reducer::max)) return;
  }
}

}  // namespace ndb::cpu

bool ndb::host::reduce(const Op& op, const Chain& terms, const Dims& axes, const View& out) {
  using namespace cpu;
  const Reducer reducer = &op == &entry<"sum">()    ? Reducer::sum
                          : &op == &entry<"prod">() ? Reducer::product
                          : &op == &entry<"max">()  ? Reducer::max
                                                    : Reducer::min;
  const std::optional<Match> match = match_of(reducer, terms);
  if (match && reduce_in_registers(reducer, terms, *match, axes, out)) return true;
  const View& whole = terms.output;
  if (is_float(whole.dtype) && whole.is_row_major() && out.count() < whole.count()) {
    Dims kept = whole.shape;
    for (const int64_t axis : axes) kept[axis] = 1;
    if (run_as_nest(terms, &op, out.laid_out(kept, row_major_strides(kept)))) return true;
  }
  const auto is_innermost = [&](int64_t axis) {
    return whole.shape[axis] > 1 && whole.strides[axis] == 1;
  };
  if (std::ranges::none_of(axes, is_innermost)) return false;
  reduce_by_slabs(reducer, terms, kept_then_reduced(axes, order_of_terms(reducer, whole)),
                  axes.size(), out);
  return true;
}
