#include "program/cuts.h"

#include "cpu/regions.h"
#include "ops/builder.h"
#include "ops/nest.h"

namespace ndb {
namespace {

int outermost_axis(const Plan::Place& place) {
  int found = Cut::kWhole;
  for (int axis = 0; axis < place.shape.size(); ++axis) {
    if (place.shape[axis] > 1 && (found < 0 || place.strides[axis] > place.strides[found]))
      found = axis;
  }
  return found;
}

int broadcast_axis(const Dims& shape, const Dims& result, int axis) {
  const int own = axis - (result.size() - shape.size());
  return own >= 0 && shape[own] > 1 ? own : Cut::kWhole;
}

std::optional<Cut> cut_nest(const Plan& plan, const Step& step) {
  const Nest& nest = *step.nest;
  const std::vector<int> values = values_of(step);
  if (nest.shape.size() < 2) return std::nullopt;
  Cut cut{nest.shape[0], std::vector<int>(values.size(), Cut::kWhole)};
  for (const Nest::Value& value : nest.values) {
    if (has_axis(value.reduced, 0)) return std::nullopt;
    if (value.array < 0) continue;
    const Plan::Place& place = plan.places[values[value.array]];
    for (int axis = 0; axis < place.shape.size() && value.strides[0] != 0; ++axis) {
      if (place.shape[axis] == cut.length && place.strides[axis] == value.strides[0])
        cut.axes[value.array] = axis;
    }
    if (cut.axes[value.array] < 0 && (value.strides[0] != 0 || value.op != nullptr))
      return std::nullopt;
  }
  return cut;
}

bool slides_a_window(const Op& op) {
  return op.product == ProductKind::convolution || &op == &build::entry<"max_pool">() ||
         &op == &build::entry<"avg_pool">();
}

// Winograd's patches and the skipping of padding both follow from the whole image's shape.
std::shared_ptr<const Window> window_of(const Plan& plan, const Step& step) {
  const Attributes& attributes = step.node->attributes;
  const bool convolves = step.node->op->product == ProductKind::convolution;
  const Dims size = convolves ? plan.places[step.inputs[1]].shape.from(2) : attributes.list("size");
  auto window = std::make_shared<Window>(attributes, plan.places[step.inputs[0]].shape, size);
  const int64_t reach = (size[0] - 1) * window->dilation[0];
  const bool skips = convolves && cpu::may_skip_padding(plan.places[step.inputs[1]].shape) &&
                     !cpu::regions_of(*window).empty();
  // No band may be all padding.
  const bool suits =
      !attributes.has("winograd") && !skips && window->before[0] <= reach &&
      (window->output[0] - 1) * window->stride[0] - window->before[0] < window->input[0];
  return suits ? window : nullptr;
}

// The operands' axes are those that the op would take to this one if they held samples.
bool cut_operands(const Plan& plan, const Step& step, int axis, Cut& cut) {
  const Graph::Node& node = *step.node;
  const Dims& result = plan.places[step.result].shape;
  std::vector<Dims> shapes;
  std::vector<Operand> operands;
  shapes.reserve(node.operands.size());
  for (size_t at = 0; at < node.operands.size(); ++at) {
    const Plan::Place& place = plan.places[step.inputs[at]];
    operands.push_back({place.dtype, shapes.emplace_back(place.shape)});
  }
  for (int at = 0; at < std::ssize(shapes); ++at) {
    for (int own = 0; own < shapes[at].size(); ++own) {
      Samples samples{{node.attributes, operands, result}, cut.length, at, own, 1};
      if (shapes[at][own] == cut.length && node.op->sample_axis(samples) == axis)
        cut.axes[at] = own;
    }
  }
  for (size_t at = 0; at < shapes.size(); ++at) {
    if (cut.axes[at] >= 0) shapes[at][cut.axes[at]] = 1;
  }
  // An attribute may hold the length too.
  try {
    return node.op->rule(*node.op, node.attributes, operands).shape == result.with(axis, 1);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<Cut> Cut::of(const Plan& plan, const Plan::Kernel& kernel) {
  const Step& step = kernel.step;
  const auto is_empty = [&](int value) { return plan.places[value].shape.contains(0); };
  if (step.bands || std::ranges::any_of(step.inputs, is_empty) || is_empty(step.result))
    return std::nullopt;
  if (step.nest) return cut_nest(plan, step);
  const Dims& result = plan.places[step.result].shape;
  const int axis = outermost_axis(plan.places[step.result]);
  if (axis < 0) return std::nullopt;
  const size_t operands = step.links.empty() ? step.node->operands.size() : 0;
  Cut cut{result[axis], std::vector<int>(operands, kWhole)};
  for (const int input : std::span(step.inputs).subspan(operands))
    cut.axes.push_back(broadcast_axis(plan.places[input].shape, result, axis));
  cut.axes.push_back(axis);
  if (!step.links.empty()) return cut;

  const Op& op = *step.node->op;
  if (op.has_several_results() || op.run_bodies != nullptr || op.takes_state ||
      op.edits_first_operand)
    return std::nullopt;
  if (slides_a_window(op) && axis == 2) {
    cut.axes[0] = axis;
    cut.window = window_of(plan, step);
    return cut.window ? std::optional(cut) : std::nullopt;
  }
  if (!cut_operands(plan, step, axis, cut) || (kernel.packing && cut.axes[1] >= 0))
    return std::nullopt;
  return cut;
}

bool Cut::overlaps() const {
  return window && (window->before[0] > 0 || window->input[0] != length * window->stride[0] ||
                    (window->size[0] - 1) * window->dilation[0] >= window->stride[0]);
}

Cut::Span Cut::span_of(int64_t first, int64_t count) const {
  if (!window) return {first, count};
  if (!overlaps()) return {first * window->stride[0], count * window->stride[0]};
  const int64_t begin = first * window->stride[0] - window->before[0];
  const int64_t end =
      begin + (count - 1) * window->stride[0] + (window->size[0] - 1) * window->dilation[0] + 1;
  const int64_t before = std::max<int64_t>(-begin, 0);
  const int64_t after = std::max<int64_t>(end - window->input[0], 0);
  return {begin + before, end - after - begin - before, before, after};
}

Graph::Node Cut::narrowed(const Graph::Node& node, const Span& span) const {
  Graph::Node part{node.op, {}, node.operands, node.result};
  const int64_t after = std::min(span.after, window->after[0]);
  for (auto [name, values] : node.attributes.entries()) {
    if (name == "before") values[0] = span.before;
    if (name == "after") values[0] = after;
    if (name == "overhang") values[0] = span.after - after;
    part.attributes.set(name.text(), values);
  }
  if (!part.attributes.has("band")) part.attributes.set("band", {1});
  return part;
}

Nest Cut::narrowed(Nest nest, int64_t count) {
  nest.shape[0] = count;
  if (count > 1) return nest;
  nest.shape.erase(0);
  for (Nest::Value& value : nest.values) {
    value.axes >>= 1;
    value.reduced >>= 1;
    if (!value.strides.empty()) value.strides.erase(0);
  }
  return nest;
}

}  // namespace ndb
