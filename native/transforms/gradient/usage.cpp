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

// Whether a result reads just the element of this operand that broadcasts to it.
bool reads_one_element(const Step& step, int position) {
  const Op& op = *step.rules->op;
  return op.elementwise || op.takes_state || (position > 1 && step.is("gemm")) ||
         (position > 0 && is_any(step, {"layer_norm", "variance"}));
}

// It is safe for any op: all of the operand counts as used, except that the axes along which the op
// keeps samples apart, such as those of a stack of matrices, are kept apart here too.
Value by_independent_axes(const Step& step, int position, V used) {
  std::vector<Operand> types;
  types.reserve(step.operands.size());
  for (const Node* operand : step.operands)
    types.push_back({operand->value.dtype, operand->shape()});
  V x = step.operand(position);
  Dims kept = Dims::filled(x.rank(), 1);
  Dims mixed;
  int next = 0;  // of the result's axes
  for (int axis = 0; axis < x.rank(); ++axis) {
    Samples at{{step.attributes, types, step.result().shape}, x.shape[axis], position, axis, 1};
    const int to = step.rules->op->sample_axis(at);
    if (to < next || to >= used.rank() || used.shape[to] != x.shape[axis]) continue;
    kept[axis] = x.shape[axis];
    while (next < to) mixed.push_back(next++);
    ++next;
  }
  while (next < used.rank()) mixed.push_back(next++);
  const Value reals = is_complex(used.dtype) ? real_part(used) + imaginary_part(used) : used;
  const Value totals = reshape(mixed.empty() ? reals : sum(reals, mixed), kept);
  return broadcast_to(is_complex(x.dtype) ? from_parts(totals, totals) : totals, x.shape);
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
  if (is_any(step, {"pinv", "complex_pinv"})) {  // their op is a `where`, on reals
    const int within = step.is("pinv") ? 2 : 3;
    return broadcast_to(sum(used, axis_range(-within, within), {}, true), used.shape);
  }
  if (const Value* factor = step.constant_factor(position))
    return where(equal(*factor, 0), 0, used);
  if (step.is("cumulative_prod")) return rules_named("cumulative_sum")(site);
  if (is_any(step, {"conv", "conv_weight_gradient", "correlate"})) {
    Values units;
    for (const Node* operand : step.operands) units.push_back(ones(operand->shape(), used));
    site.other_operands = &units;
    return (*step.rules)(site);
  }
  if (step.rules->is_routing()) return (*step.rules)(site);
  return reads_one_element(step, position) ? used : by_independent_axes(step, position, used);
}

Value Usage::unused(const Step& step) { return equal(used_results(step)[0], 0); }

const Values& Usage::used_results(const Step& step) {
  for (const Seed& seed : std::exchange(seeds_, {})) {
    if (of(seed.node) != Use::whole) totals_.add(*seed.node, as_numbers(*seed.gradient));
  }
  while (last_ != &step) visit(*pending_++);
  return used_of_last_;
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
  used_of_last_.clear();
  for (const Node* result : step.results) {
    const bool counts = is_used(result) && is_inexact(result->value.dtype);
    used_of_last_.push_back(counts ? used(*result) : zeros(result->shape(), result->value));
    if (!counts) continue;
    for (const int position : step.followed) {
      const Node* operand = step.operands[position];
      if (of(operand) != Use::whole)
        totals_.add(*operand, passed_back(step, position, used_of_last_.back()));
    }
  }
}

}  // namespace ndb::gradient
