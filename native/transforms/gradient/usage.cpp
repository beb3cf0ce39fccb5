#include "transforms/gradient/usage.h"

#include "functions/complex.h"

namespace ndb::gradient {
namespace {

bool is_any(const Step& step, std::initializer_list<std::string_view> rules) {
  return std::ranges::find(rules, step.rules->name) != rules.end();
}

int axis_of(const Step& step) {
  return normalize_axis(step.attributes.number("axis"), step.result().rank());
}

// Of an operand, by a step whose result is so used. The exceptions spare networks the work.
Use use_by(const Step& step, int position, Use use) {
  if (step.rules == nullptr) return Use::partial;
  if (position == 2 && step.is("normalize")) return Use::whole;  // a scale serves a whole channel
  const Kind kind = step.rules->kind;
  if (kind == Kind::selecting) {
    // One element of a softmax needs its whole line.
    const Step* source = step.operands[position]->step;
    const bool takes_from_lines = is_any(step, {"take_along", "top_k"}) && source != nullptr &&
                                  (source->is("softmax") || source->is("log_softmax"));
    return takes_from_lines && axis_of(step) == axis_of(*source) ? use : Use::partial;
  }
  if (step.results.size() > 1) return Use::whole;  // each result may need all of every operand
  const bool may_skip_pixels =
      position == 0 && is_any(step, {"conv", "conv_weight_gradient", "avg_pool"});
  if (may_skip_pixels || kind == Kind::comparing || step.constant_factor(position) != nullptr)
    return std::max(use, Use::outweighed);
  return kind == Kind::product && use == Use::outweighed ? Use::whole : use;
}

// A slice of no more than one axis.
struct Cut {
  int axis;
  int64_t start, count, step;
  Use use;
};

// The two parts of a complex value count as one more axis.
constexpr int kParts = -1;

std::optional<Cut> cut_of(const Step& step, Use use) {
  if (step.is("real_part") || step.is("imag_part"))
    return Cut{kParts, step.is("imag_part") ? 1 : 0, 1, 1, use};
  if (!step.is("slice") || step.result().rank() == 0) return std::nullopt;
  const Dims& count = step.result().shape;
  std::optional<int> cut;
  for (int axis = 0; axis < count.size(); ++axis) {
    if (count[axis] == step.operand(0).shape[axis]) continue;
    if (cut) return std::nullopt;
    cut = axis;
  }
  const int axis = cut.value_or(0);
  return Cut{axis, step.attributes.list("start")[axis], count[axis],
             step.attributes.list("step")[axis], use};
}

// Of the positions from `start` to `stop` along an axis, by slices in the order of their starts.
Use use_by_cuts(const std::vector<Cut>& cuts, int axis, int64_t start, int64_t stop) {
  Use worst = Use::whole;
  for (const Cut& cut : cuts) {
    if (cut.start > start) break;
    const int64_t end = cut.start + cut.count;
    if (cut.axis != axis || cut.step != 1 || start >= std::min(end, stop)) continue;
    start = end;
    worst = std::max(worst, cut.use);
  }
  return start >= stop ? worst : Use::partial;
}

Value as_numbers(V gradient) {
  if (is_complex(gradient.dtype)) return from_pairs(as_numbers(to_pairs(gradient)));
  return cast(not_equal(gradient, 0), gradient.dtype);
}

Value all_used(const Node& node) {
  Value used = ones(node.shape(), node.value);
  return is_complex(used.dtype) ? from_parts(real_part(used), real_part(used)) : used;
}

}  // namespace

// A value is used as fully as any reader uses it, or as slices that cover it together are.
Uses uses_of(const Steps& tape, std::span<const Seed> seeds) {
  Uses uses(tape.nodes.size(), Use::none);
  const auto note = [&](const Node* node, Use use) {
    uses[node->number] = std::min(uses[node->number], use);
  };
  std::unordered_map<const Node*, std::vector<Cut>> cuts;
  const auto settle = [&](const Node* node) {
    const auto found = cuts.extract(node);
    if (found.empty()) return std::vector<Cut>();
    std::vector<Cut>& taken = found.mapped();
    const int axis = taken[0].axis;
    std::ranges::stable_sort(taken, {}, &Cut::start);
    note(node, use_by_cuts(taken, axis, 0, axis == kParts ? 2 : node->shape()[axis]));
    return std::move(taken);
  };
  for (const Seed& seed : seeds) note(seed.node, seed.use);
  for (auto step = tape.steps.rbegin(); step != tape.steps.rend(); ++step) {
    std::vector<Cut> taken;
    Use own = Use::none;
    for (const Node* result : step->results) {
      taken = settle(result);
      own = std::min(own, uses[result->number]);
    }
    if (own == Use::none) continue;
    for (const int position : step->followed) {
      const Node* operand = step->operands[position];
      Use use = use_by(*step, position, own);
      if (const std::optional<Cut> cut = cut_of(*step, own)) {
        cuts[operand].push_back(*cut);
      } else if (use == Use::partial && step->is("concat")) {  // a sequence's last step may be read
        use =
            use_by_cuts(taken, axis_of(*step), step->starts[position], step->starts[position + 1]);
      } else if (use == Use::partial && step->is("from_parts")) {
        use = use_by_cuts(taken, kParts, position, position + 1);
      }
      note(operand, use);
    }
  }
  for (const Node* input : tape.inputs) settle(input);
  return uses;
}

Share passed_back(const Step& step, int position, V used) {
  Site site{step, position, used, step.result()};
  if (position < 2 && is_any(step, {"matmul", "gemm"})) {
    const Matrices of(used, step.operand(0), step.operand(1));
    const Dims& own = (position == 0 ? of.left : of.right).shape;
    const Value lines = broadcast_to(sum(of.g, Dims{-1 - position}, {}, true),
                                     of.g.shape.first(of.g.rank() - 2) + own.from(own.size() - 2));
    return position == 1 && step.operand(1).rank() == 1 ? at(lines, -1, 0) : lines;
  }
  if (position == 0 && is_any(step, {"softmax", "log_softmax", "layer_norm"})) {
    const Dims axis{step.is("layer_norm") ? -1 : site.axis()};
    return broadcast_to(sum(used, axis, {}, true), used.shape);
  }
  if (is_any(step, {"cholesky", "det", "eigvalsh", "expm", "inv", "qr_r", "solve",
                    "solve_triangular", "svdvals"})) {
    const Dims& own = step.operand(position).shape;
    const Dims within = axis_range(own.size() - 2, used.rank() - own.size() + 2);
    const Value matrices = with_trailing_axes(sum(abs(used), within), 2);
    const bool has_parts = is_complex(step.operand(position).dtype);
    return broadcast_to(has_parts ? from_parts(matrices, matrices) : matrices, own);
  }
  if (is_any(step, {"fft", "rfft", "irfft"})) {
    const Value parts = is_complex(used.dtype) ? real_part(used) + imaginary_part(used) : used;
    const Value lines = broadcast_to(sum(parts, Dims{site.axis()}, {}, true), site.x().shape);
    return is_complex(site.x().dtype) ? from_parts(lines, lines) : lines;
  }
  if (const Value* factor = step.constant_factor(position))
    return where(equal(*factor, 0), 0, used);
  if (position == 0 && is_any(step, {"prod", "variance", "norm"})) return rules_named("sum")(site);
  if (step.is("cumulative_prod")) return rules_named("cumulative_sum")(site);
  if (is_any(step, {"conv", "conv_weight_gradient", "correlate"})) {
    Values units;
    for (const Node* operand : step.operands) units.push_back(ones(operand->shape(), used));
    site.other_operands = &units;
    return (*step.rules)(site);
  }
  return step.rules->is_routing() ? (*step.rules)(site) : used;
}

Value Usage::unused(const Step& step) {
  for (const Seed& seed : std::exchange(seeds_, {})) {
    if (of(seed.node) != Use::whole) totals_.add(*seed.node, as_numbers(*seed.gradient));
  }
  while (last_ != &step) visit(*pending_++);
  return equal(used_of_last_, 0);
}

Value Usage::used(const Node& node) {
  if (of(&node) == Use::whole) return all_used(node);
  const auto [first, end] = given_.equal_range(&node);
  for (auto given = first; given != end; ++given) totals_.add(node, as_numbers(given->second));
  return as_numbers(totals_.take(node));
}

void Usage::visit(const Step& step) {
  const auto is_used = [&](const Node* result) { return of(result) != Use::none; };
  if (step.rules == nullptr || std::ranges::none_of(step.results, is_used)) return;
  last_ = &step;
  used_of_last_ = used(*step.results[0]);
  for (const int position : step.followed) {
    const Node* operand = step.operands[position];
    if (of(operand) != Use::whole)
      totals_.add(*operand, passed_back(step, position, used_of_last_));
  }
}

}  // namespace ndb::gradient
