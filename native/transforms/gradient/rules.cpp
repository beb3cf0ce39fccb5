#include "transforms/gradient/rules.h"

#include "core/words.h"

namespace ndb::gradient {
namespace {

const RuleTable& rule_table() {
  // Never destroyed: other threads may still take gradients while the process exits.
  static const RuleTable* const table = new RuleTable;
  return *table;
}

}  // namespace

Share Rules::operator()(const Site& at) const {
  const size_t position = serves_all ? 0 : at.position;
  if (position >= by_position.size()) {
    fail(NDB_NOT_IMPLEMENTED, "`", name,
         "` has no gradient rule; if its operands are meant as constants, pass them through "
         "ndbridge.stop_gradient");
  }
  return by_position[position](at);
}

RuleTable::RuleTable() {
  for (const Op& op : op_table()) by_name[op.name] = &entries.emplace_back(Rules{op.name, &op});
  for (const auto add :
       {add_elementwise_rules, add_indexing_rules, add_product_rules, add_reduction_rules,
        add_window_rules, add_complex_rules, add_solver_rules, add_decomposition_rules,
        add_matrix_function_rules, add_fourier_rules, add_special_rules, add_signal_rules}) {
    add(*this);
  }
}

Rules& RuleTable::define(std::string_view op, Kind kind, std::vector<Rule> rules) {
  Rules& entry = *by_name.at(op);
  entry.kind = kind;
  entry.by_position = std::move(rules);
  return entry;
}

void RuleTable::define_instead(std::string_view op, std::string_view name, Kind kind,
                               std::vector<Rule> rules) {
  by_name[name] = &entries.emplace_back(Rules{name, &op_named(op), kind, std::move(rules)});
}

const Rules& rules_of(const Op& op) { return rule_table().entries[op.number]; }

const Rules& rules_named(std::string_view name) {
  const auto found = rule_table().by_name.find(name);
  if (found == rule_table().by_name.end())
    fail(NDB_INVALID_VALUE, "no gradient rule is called ", quoted(name));
  return *found->second;
}

Value zeros(const Dims& shape, V like) {
  return broadcast_to(filled({}, 0, like.dtype, like.device), shape);
}

Value ones(const Dims& shape, V like) {
  return broadcast_to(filled({}, 1, like.dtype, like.device), shape);
}

Value summed_to(V g, const Dims& shape) {
  if (g.shape == shape) return g;
  const Dims wide = Dims::filled(g.rank() - shape.size(), 1) + shape;
  Dims axes;
  for (int axis = 0; axis < g.rank(); ++axis) {
    if (g.shape[axis] != wide[axis]) axes.push_back(axis);
  }
  return reshape(axes.empty() ? g : sum(g, axes), shape);
}

Value among_zeros(V values, const Dims& start, const Dims& step, const Dims& shape) {
  return op<"update">({zeros(shape, values), values},
                      {{"start", start}, {"step", step}, {"count", values.shape}});
}

Value positions_on(int64_t length, int axis, int rank, Device device) {
  return with_trailing_axes(iota(length, device), rank - 1 - axis);
}

Value padded(V x, int64_t axis, int64_t before, int64_t after, int fill) {
  std::vector<Dims> widths(normalize_axis(axis, x.rank()), {0, 0});
  widths.push_back({before, after});
  return bordered(x, widths, fill);
}

bool is_number(V x, bool (*test)(double)) {
  return !x.traced() && x.rank() == 0 && !is_complex(x.dtype) && test(read(x, "").as<double>());
}

}  // namespace ndb::gradient
