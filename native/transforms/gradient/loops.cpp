#include "transforms/gradient/loops.h"

#include "program/loop_ops.h"
#include "transforms/gradient/rules.h"
#include "transforms/loops.h"

namespace ndb::gradient {
namespace {

using Positions = std::vector<int>;
using Span = std::span<const Value>;

Values joined(Span first, Span second) {
  Values both(first.begin(), first.end());
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

Values led_by(V first, Span rest) { return joined({&first, 1}, rest); }

Values after(const Values& values, size_t count) { return joined(Span(values).subspan(count), {}); }

// The results of a step's products that differ from step to step.
Positions products_in(const Graph& step, int64_t varying_inputs) {
  std::vector<bool> varies(step.values.size());
  for (const int input : std::span(step.inputs).first(varying_inputs)) varies[input] = true;
  Positions products;
  for (const Graph::Node& node : step.nodes) {
    if (std::ranges::none_of(node.operands, [&](int value) -> bool { return varies[value]; }))
      continue;
    varies[node.result] = true;
    for (const int result : node.more_results) varies[result] = true;
    if (node.op->product != ProductKind::none) products.push_back(node.result);
  }
  return products;
}

// The body's results but for the last, which are `known` and so are not computed.
Values with_known_results(const Body& body, Span inputs, Span known) {
  if (known.empty()) return body(joined(inputs, {}));
  std::vector<Type> types;
  for (V input : inputs) types.push_back(input.type());
  auto [graph, captured] = traced(body, types).with_captured_as_inputs();
  const auto last = graph.outputs.end();
  const auto first = last - std::ssize(known);
  std::erase_if(graph.nodes, [&](const Graph::Node& node) {
    return std::find(first, last, node.result) != last;
  });
  graph.inputs.insert(graph.inputs.end(), first, last);
  graph.outputs.erase(first, last);
  return applied(graph, joined(joined(inputs, captured), known));
}

Values applied_op(const Op& op, const Attributes& attributes, const Values& operands) {
  return run_all(op, std::vector<Argument>(operands.begin(), operands.end()), attributes);
}

Vjp vjp_of(const Graph& graph, const Values& inputs, const Positions& chosen) {
  return {[&](const Values& given) { return applied(graph, given); }, inputs, chosen};
}

// The inputs of a step that depend on the wanted operands, which a carry may come to do.
Positions active_inputs(const Graph& step, int carries, Positions wanted) {
  std::vector<bool> active(step.values.size());
  const auto is_active = [&](int value) -> bool { return active[value]; };
  const auto mark = [&](int value) { active[value] = is_inexact(step.values[value].type.dtype); };
  for (size_t known = 0; known < wanted.size();) {
    while (known < wanted.size()) mark(step.inputs[wanted[known++]]);
    for (const Graph::Node& node : step.nodes) {
      if (node.rule == kStoppedRule || std::ranges::none_of(node.operands, is_active)) continue;
      mark(node.result);
      std::ranges::for_each(node.more_results, mark);
    }
    for (int at = 0; at < carries; ++at) {
      if (active[step.outputs[at]] && !active[step.inputs[at]]) wanted.push_back(at);
    }
  }
  return wanted;
}

// One step of a loop, backwards. What goes from step to step is a list of totals: the gradients of
// the carry, and those of the captured operands so far.
class StepBack {
 public:
  // The step's inputs lie as the loop's operands do, and `uses` are those of the loop's results.
  StepBack(const Graph& step, int carries, int scanned, Uses uses, const Positions& wanted)
      : step_(step), carries_(carries), uses_(std::move(uses)) {
    const Positions active = active_inputs(step, carries, wanted);
    const Uses of_inputs = settle_uses(active);
    Positions rows;
    for (size_t next = 0; next < active.size(); ++next) {
      const int at = active[next];
      if ((at < carries ? uses_[at] : of_inputs[next]) == Use::none) continue;
      (at >= carries && at < carries + scanned ? rows : chosen_).push_back(at);
    }
    total_count_ = chosen_.size();
    chosen_.insert(chosen_.end(), rows.begin(), rows.end());
  }

  Values first_totals(const Values& operands, const Values& gradients) const {
    Values totals;
    for (const int at : std::span(chosen_).first(total_count_))
      totals.push_back(at < carries_ ? gradients[at] : zeros(operands[at].shape, operands[at]));
    return totals;
  }

  // Of all the results' gradients, those of the stacked outputs that are used.
  Values of_used_outputs(const Values& gradients) const {
    Values used;
    for (size_t at = carries_; at < uses_.size(); ++at) {
      if (uses_[at] != Use::none) used.push_back(gradients[at]);
    }
    return used;
  }

  // The next totals, the gradients of the rows, and then these `inner` values of the step.
  Values operator()(const Values& inputs, Span totals, Span of_outputs,
                    const Positions& inner = {}) const {
    Graph step = step_;
    step.outputs.insert(step.outputs.end(), inner.begin(), inner.end());
    Uses uses = uses_;
    uses.resize(step.outputs.size(), Use::none);
    const Vjp call = vjp_of(step, inputs, chosen_);
    Values cotangents = call.outputs();
    for (size_t next = 0; next < total_count_; ++next) {
      if (chosen_[next] < carries_) cotangents[chosen_[next]] = totals[next];
    }
    for (size_t at = carries_, next = 0; at < uses_.size(); ++at) {
      if (uses_[at] != Use::none) cotangents[at] = of_outputs[next++];
    }
    Values found = call.pull_back(cotangents, uses);
    for (size_t next = 0; next < total_count_; ++next) {
      if (chosen_[next] >= carries_) found[next] = totals[next] + found[next];
    }
    return joined(found, Span(call.outputs()).last(inner.size()));
  }

  // From the last totals, and then the stacked gradients of the rows.
  Values shares(const Values& found, const Values& operands, const Positions& wanted) const {
    Values all;
    for (const int at : wanted) {
      const size_t place = std::ranges::find(chosen_, at) - chosen_.begin();
      all.push_back(place < chosen_.size() ? found[place]
                                           : zeros(operands[at].shape, operands[at]));
    }
    return all;
  }

 private:
  // One graph serves every step, so it must allow for the least use that any makes of a carry:
  // that by the next step, or by the caller after the last. Gives the uses of the active inputs.
  Uses settle_uses(const Positions& active) {
    for (int at = 0; at < carries_; ++at) {
      if (std::ranges::count(active, at) == 0) uses_[at] = Use::none;
    }
    GraphBuilder scratch;
    Values inputs;
    for (const int input : step_.inputs) inputs.push_back(scratch.input(step_.values[input].type));
    const Vjp call = vjp_of(step_, inputs, active);
    for (;;) {
      const Uses before = uses_;
      Uses of_inputs = call.uses_of_inputs(uses_);
      for (size_t next = 0; next < active.size(); ++next) {
        if (active[next] >= carries_) continue;
        Use& use = uses_[active[next]];
        if (use != of_inputs[next]) use = std::min(std::max(use, of_inputs[next]), Use::partial);
      }
      if (uses_ == before) return of_inputs;
    }
  }

  const Graph& step_;
  int carries_;
  Uses uses_;         // of the step's outputs
  Positions chosen_;  // the inputs that have a total, and then the rows that have a gradient
  size_t total_count_;
};

// The scan also stacks the carry that each step starts from, and its products, which would cost the
// most to repeat. Its gradient is a scan the other way.
LoopCall called_scan(const Attributes& attributes, const Values& operands) {
  const ScanForm form = ScanForm::of(attributes);
  const std::shared_ptr<const Graph> step = attributes.bodies[0];
  const Positions products = products_in(*step, form.carries + form.scanned);
  Graph saving = *step;
  saving.outputs.insert(saving.outputs.end(), products.begin(), products.end());
  saving.outputs.insert(saving.outputs.end(), step->inputs.begin(),
                        step->inputs.begin() + form.carries);
  Values results = applied_op(scan_op(), form.with_step(std::move(saving)), operands);
  const Values saved = after(results, step->outputs.size());
  results.resize(step->outputs.size());

  CallRule rule = [=](const Values& gradients, const Uses& uses, const Positions& wanted) {
    const StepBack back(*step, static_cast<int>(form.carries), static_cast<int>(form.scanned), uses,
                        wanted);
    const Values totals = back.first_totals(operands, gradients);
    const Values rows =
        joined(after(saved, products.size()), Span(operands).subspan(form.carries, form.scanned));
    const Body repeating = [&](const Values& given) {
      const Span rest = Span(given).subspan(totals.size());
      return back(joined(rest.first(rows.size()), Span(operands).subspan(rows.size())), given,
                  rest.subspan(rows.size()), products);
    };
    const Body reversed = [&](Span given) {
      return with_known_results(repeating, given.first(given.size() - products.size()),
                                given.last(products.size()));
    };
    const Values xs =
        joined(joined(rows, back.of_used_outputs(gradients)), Span(saved).first(products.size()));
    return back.shares(scan(reversed, totals, xs, form.length, !form.reverse), operands, wanted);
  };
  return {std::move(results), std::move(rule)};
}

// A while loop's trips are counted as it runs, so nothing can be set aside for all its carries.
// They are recomputed instead, from a checkpoint for each of four levels of ever shorter runs. That
// takes no memory for the trips, and n of them cost about 2 n^1.25 further steps.
class WhileBack {
 public:
  WhileBack(const Graph& step, const StepBack& back, Values captured, V trips)
      : step_(step), back_(back), captured_(std::move(captured)) {
    const Value root = op<"ceil">({sqrt(sqrt(cast(trips, DType::float64)))});
    const Value base = op<"maximum">({cast(root, DType::int64), 1});
    strides_ = {cast(1, DType::int64), base, base * base, base * base * base};
  }

  // The totals from before `count` steps that start at this carry, given those from after them.
  Values operator()(const Values& carry, V count, const Values& totals, int level = 3) const {
    if (level < 0) return back_(joined(carry, captured_), totals, {});
    V stride = strides_[level];
    const Body one_run = [&](const Values& state) {
      V start = state[0];
      const Values checkpoint = advanced(carry, start);
      const Value length = op<"minimum">({stride, count - start});
      const Values next = (*this)(checkpoint, length, after(state, 1), level - 1);
      return led_by(start - stride, next);
    };
    const Value last_start = op<"floor_divide">({count - 1, stride}) * stride;
    const Body has_more = [](const Values& state) { return Values{state[0] >= 0}; };
    return after(while_loop(has_more, one_run, led_by(last_start, totals)), 1);
  }

 private:
  Values advanced(const Values& carry, V steps) const {
    const Body has_more = [](const Values& state) { return Values{state[0] > 0}; };
    const Body one_step = [&](const Values& state) {
      const Values next = applied(step_, joined(after(state, 1), captured_));
      return led_by(state[0] - 1, next);
    };
    return after(while_loop(has_more, one_step, led_by(steps, carry)), 1);
  }

  const Graph& step_;
  const StepBack& back_;
  Values captured_;
  Values strides_;
};

LoopCall called_while(const Attributes& attributes, const Values& operands) {
  const std::shared_ptr<const Graph> step = attributes.bodies[1];
  const Values carry = joined(Span(operands).first(step->outputs.size()), {});
  const Values captured = after(operands, carry.size());
  const Body test = [&](const Values& state) {
    return applied(*attributes.bodies[0], joined(after(state, 1), captured));
  };
  const Body counting = [&](const Values& state) {
    const Values next = applied(*step, joined(after(state, 1), captured));
    return led_by(state[0] + 1, next);
  };
  const Values last = while_loop(test, counting, led_by(cast(0, DType::int64), carry));

  CallRule rule = [=, trips = last[0]](const Values& gradients, const Uses& uses,
                                       const Positions& wanted) {
    const StepBack back(*step, static_cast<int>(carry.size()), 0, uses, wanted);
    const Values totals = back.first_totals(operands, gradients);
    if (totals.empty()) return back.shares({}, operands, wanted);
    return back.shares(WhileBack(*step, back, captured, trips)(carry, trips, totals), operands,
                       wanted);
  };
  return {after(last, 1), std::move(rule)};
}

// Only the branch that was taken is differentiated, so NaN in the other does no harm.
LoopCall called_cond(const Attributes& attributes, const Values& operands) {
  CallRule rule = [operands, bodies = attributes.bodies](const Values& gradients, const Uses& uses,
                                                         Positions wanted) {
    for (int& at : wanted) --at;
    const size_t count = operands.size() - 1;
    const auto back = [&](const Graph& branch) -> Body {
      return [&](const Values& given) {
        return vjp_of(branch, joined(Span(given).first(count), {}), wanted)
            .pull_back(after(given, count), uses);
      };
    };
    // As operands, since an op on captured values alone would run outside the branch.
    return cond(operands[0], back(*bodies[0]), back(*bodies[1]),
                joined(after(operands, 1), gradients));
  };
  return {applied_op(cond_op(), attributes, operands), std::move(rule)};
}

}  // namespace

LoopCall called(const Op& op, const Attributes& attributes, const Values& operands) {
  if (&op == &scan_op()) return called_scan(attributes, operands);
  return &op == &while_op() ? called_while(attributes, operands)
                            : called_cond(attributes, operands);
}

}  // namespace ndb::gradient
