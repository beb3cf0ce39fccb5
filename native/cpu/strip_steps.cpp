// A value that is read once belongs to its reader's tree, and is computed when that needs it. So
// the strip seldom has to be put aside.
#include "cpu/strip_steps.h"

namespace ndb::cpu {
namespace {

constexpr int kFirstSpare = 1 << 20;  // above the number of any value

// The op that gives the same with its operands swapped.
StripOp reversed(StripOp op) {
  if (op == StripOp::subtract) return StripOp::subtract_from;
  return op == StripOp::divide ? StripOp::divide_into : op;
}

bool exists(const StripForm& form) { return std::ranges::count(kStripForms, form) > 0; }

class Selector {
 public:
  Selector(std::span<const NestLink> links, const std::map<int, StripOperand>& in_memory)
      : stored_(in_memory) {
    std::map<int, int> reads;
    for (const NestLink& link : links) {
      stored_.erase(link.value);
      links_[link.value] = &link;
      for (const int operand : link.operands) ++reads[operand];
    }
    for (const NestLink& link : links) {
      if (in_memory.contains(link.value) || reads[link.value] > 1) store(link.value);
    }
    steps_.push_back({{StripOp::end}});
  }

  std::vector<StripStep> steps() && { return std::move(steps_); }

 private:
  bool is_stored(int value) const { return stored_.contains(value); }

  void store(int value) {
    compute(value);
    stored_[value] = StripOperand::array;
    steps_.push_back(step_of(StripOp::store, StripOp::none, {value}));
  }

  StripStep step_of(StripOp op, StripOp term, std::vector<int> values) const {
    StripStep step{{op, term}, std::move(values)};
    for (size_t at = 0; at < step.values.size(); ++at)
      step.form.operands[at] = stored_.at(step.values[at]);
    return step;
  }

  // The one instruction that combines the strip with this value, if there is one.
  std::optional<StripStep> with_term(StripOp op, int value) const {
    if (is_stored(value)) return step_of(op, StripOp::none, {value});
    const NestLink& link = *links_.at(value);
    if (link.operands.size() > 2 ||
        !std::ranges::all_of(link.operands, [&](int each) { return is_stored(each); }))
      return std::nullopt;
    const StripOp term = link.cheap.value();
    StripStep step = step_of(op, term, link.operands);
    if (!exists(step.form) && reversed(term) == term)
      step = step_of(op, term, {link.operands.rbegin(), link.operands.rend()});
    return exists(step.form) ? std::optional(step) : std::nullopt;
  }

  bool reads_strip(int value) const {
    if (is_stored(value)) return value == held_;
    return std::ranges::any_of(links_.at(value)->operands,
                               [&](int operand) { return reads_strip(operand); });
  }

  // A scalar is best as an operand, and a value that has yet to be computed is worst.
  bool is_better_operand(int a, int b) const {
    return is_stored(a) && (!is_stored(b) || stored_.at(a) == StripOperand::scalar);
  }

  void compute(int value) {
    if (value == held_) return;
    const std::optional<StripStep> whole = with_term(StripOp::load, value);
    if (whole && !reads_strip(value)) {
      steps_.push_back(*whole);
    } else if (const NestLink& link = *links_.at(value); link.test != StripOp::none) {
      choose(link);
    } else if (link.operands.size() == 2) {
      combine(link.cheap.value(), link.operands[0], link.operands[1]);
    } else {
      compute(link.operands[0]);
      if (link.cheap != StripOp::keep) steps_.push_back({{link.cheap.value()}});
    }
    held_ = value;
  }

  void combine(StripOp op, int a, int b) {
    const std::optional<StripStep> after_a = with_term(op, b);
    const std::optional<StripStep> after_b = with_term(reversed(op), a);
    const bool prefers_b =
        reads_strip(a) != reads_strip(b) ? reads_strip(b) : is_better_operand(a, b);
    if (!after_a && !after_b) {
      store(prefers_b ? b : a);
      return combine(op, a, b);
    }
    const bool starts_with_b = after_b && (!after_a || prefers_b);
    compute(starts_with_b ? b : a);
    steps_.push_back(starts_with_b ? *after_b : *after_a);
    join_last_steps();
  }

  void choose(const NestLink& link) {
    int a = link.operands[0];
    int b = link.operands[1];
    for (const int compared : {a, b}) {
      if (!is_stored(compared)) store(compared);
    }
    const int if_true = link.operands[2];
    const int if_false = link.operands[3];
    if (!is_stored(if_true) && !is_stored(if_false))
      store(reads_strip(if_false) && !reads_strip(if_true) ? if_false : if_true);
    const bool keeps = !is_stored(if_true) || (is_stored(if_false) && if_false != held_);
    if (link.test == StripOp::equal && stored_.at(a) == StripOperand::scalar) std::swap(a, b);
    if (stored_.at(a) == StripOperand::scalar && stored_.at(b) == StripOperand::scalar) {
      // No instruction compares two scalars, so the first becomes a strip under a new number.
      compute(a);
      a = kFirstSpare + link.value;
      stored_[a] = StripOperand::array;
      steps_.push_back(step_of(StripOp::store, StripOp::none, {a}));
    }
    compute(keeps ? if_true : if_false);
    steps_.push_back(step_of(keeps ? StripOp::keep_if : StripOp::replace_if, link.test,
                             {a, b, keeps ? if_false : if_true}));
  }

  void join_last_steps() {
    const auto is_plain = [&](size_t back, StripOp op) {
      const StripForm& form = steps_.end()[-static_cast<int>(back)].form;
      return form.op == op && form.term == StripOp::none;
    };
    if (!is_plain(1, StripOp::add) || !is_plain(2, StripOp::multiply)) return;
    const StripStep joined = step_of(StripOp::multiply_add, StripOp::none,
                                     {steps_.end()[-2].values[0], steps_.back().values[0]});
    steps_.pop_back();
    steps_.back() = joined;

    if (steps_.size() < kHornerSteps) return;
    StripStep horner{{StripOp::horner, StripOp::none, {StripOperand::array}}, {joined.values[0]}};
    const StripForm wanted{
        StripOp::multiply_add, StripOp::none, {StripOperand::array, StripOperand::scalar}};
    for (const StripStep& step : std::span(steps_).last(kHornerSteps)) {
      if (step.form != wanted || step.values[0] != joined.values[0]) return;
      horner.values.push_back(step.values[1]);
    }
    steps_.resize(steps_.size() - kHornerSteps);
    steps_.push_back(horner);
  }

  std::map<int, StripOperand> stored_;
  std::map<int, const NestLink*> links_;
  std::vector<StripStep> steps_;
  int held_ = -1;  // the value that the strip holds
};

}  // namespace

std::vector<StripStep> strip_steps(std::span<const NestLink> links,
                                   const std::map<int, StripOperand>& in_memory) {
  return Selector(links, in_memory).steps();
}

}  // namespace ndb::cpu
