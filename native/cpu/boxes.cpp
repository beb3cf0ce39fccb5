// Box suppression.
#include <limits>

#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "cpu/sorting.h"

namespace ndb::cpu {
namespace {

// One set of boxes out of a stack of them.
View set_of(const View& stack, const Dims& sets, int64_t set) {
  return {stack.at(offset_at(set, sets, stack.strides)), stack.dtype, stack.shape.from(sets.size()),
          stack.strides.from(sets.size())};
}

// The positions of the scores above minus infinity, best first. Ties go to the first.
template <class T>
std::vector<int64_t> ranked(const View& scores) {
  std::vector<T> values;
  std::vector<int64_t> positions;
  for (int64_t at = 0; at < scores.shape[0]; ++at) {
    const T score = scores.as<T>()[at * scores.strides[0]];
    if (!(score > -std::numeric_limits<T>::infinity())) continue;
    values.push_back(score);
    positions.push_back(at);
  }
  std::vector<int64_t> order(values.size());
  if (order.empty()) return order;
  const Dims shape{std::ssize(order)};
  sort_along({reinterpret_cast<std::byte*>(values.data()), scores.dtype, shape, {1}},
             {reinterpret_cast<std::byte*>(order.data()), DType::int64, shape, {1}}, 0,
             /*descending=*/true, /*gives_positions=*/true);
  for (int64_t& at : order) at = positions[at];
  return order;
}

template <class T>
void suppress_set(const View& boxes, const View& scores, const View& classes, T threshold,
                  HidingKernel<T> any_hides, std::span<int64_t> out) {
  std::ranges::fill(out, -1);
  std::vector<BoxGroup<T>> kept;
  int64_t count = 0;
  for (const int64_t at : ranked<T>(scores)) {
    const T* corners = boxes.as<T>() + at * boxes.strides[0];
    const int64_t step = boxes.strides[1];
    const Box<T> box{corners[0], corners[step], corners[2 * step], corners[3 * step],
                     classes.as<int64_t>()[at * classes.strides[0]]};
    if (any_hides(kept.data(), count, box, threshold)) continue;
    const int64_t place = count % BoxGroup<T>::kBoxes;
    BoxGroup<T>& group = place == 0 ? kept.emplace_back() : kept.back();
    group.left[place] = box.left;
    group.top[place] = box.top;
    group.right[place] = box.right;
    group.bottom[place] = box.bottom;
    group.category[place] = box.category;
    out[count++] = at;
    if (count == std::ssize(out)) return;
  }
}

template <class T>
void suppress_all(const Call& call, HidingKernel<T> any_hides) {
  const View& scores = call.inputs[1];
  Dims box_shape = scores.shape;
  box_shape.push_back(4);
  const View boxes = call.inputs[0].broadcast(box_shape);
  int64_t only_class = 0;
  const View one_class{reinterpret_cast<std::byte*>(&only_class), DType::int64, {}, {}};
  const View classes =
      (call.inputs.size() == 4 ? call.inputs[3] : one_class).broadcast(scores.shape);
  const Dims sets = scores.shape.first(scores.rank() - 1);
  const int64_t limit = call.output.shape.back();
  parallel_ranges(sets.product(), 64 * std::min(scores.shape.back(), kTaskWork),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t set = begin; set < end; ++set) {
                      suppress_set<T>(set_of(boxes, sets, set), set_of(scores, sets, set),
                                      set_of(classes, sets, set), *call.inputs[2].as<T>(),
                                      any_hides,
                                      std::span(call.output.as<int64_t>() + set * limit, limit));
                    }
                  });
}

}  // namespace

void suppress(const Call& call) {
  call.inputs[1].dtype == DType::float32 ? suppress_all(call, kernels().boxes.floats)
                                         : suppress_all(call, kernels().boxes.doubles);
}

}  // namespace ndb::cpu
