// The sweep from a tape's results back to its inputs.
#include "core/interrupts.h"
#include "transforms/gradient/decompositions.h"
#include "transforms/gradient/nans.h"

namespace ndb::gradient {
namespace {

class Sweep {
 public:
  Sweep(const Steps& tape, std::span<const Seed> seeds) : usage_(tape, seeds) {
    for (const Seed& seed : seeds) totals_.add(*seed.node, *seed.gradient);
  }

  void visit(const Step& step) {
    if (std::ranges::none_of(step.results, [&](const Node* node) { return totals_.has(node); }))
      return;
    check_interrupts();
    Values gradients;
    for (const Node* result : step.results) gradients.push_back(totals_.take(*result));
    if (step.followed.empty()) return;
    if (step.rules == nullptr) return through_call(step, gradients);
    repeated_.check(step, gradients, [&] { return usage_.used_results(step); });
    if (!step.rules->is_summing() || usage_.of(step.results[0]) != Use::partial)
      return through_op({step, 0, gradients[0], step.result(), nullptr, gradients});
    const FiniteArguments finite(step, gradients[0]);
    through_op({step, 0, finite.g, finite.y, &finite.operands, gradients});
  }

  Value gradient_of(const Node& input) { return totals_.take(input); }

 private:
  void through_op(Site at) {
    for (const int position : at.step.followed) {
      at.position = position;
      Share share = (*at.step.rules)(at);
      share.values = cleared(usage_, at, share.values);
      totals_.add(*at.step.operands[position], std::move(share));
    }
  }

  void through_call(const Step& step, const Values& gradients) {
    Uses uses;
    for (const Node* result : step.results) uses.push_back(usage_.of(result));
    const Values shares = step.call_rule(gradients, uses, step.followed);
    require(shares.size() == step.followed.size(), "a call gave the wrong number of gradients");
    for (size_t at = 0; at < shares.size(); ++at) {
      const Node* operand = step.operands[step.followed[at]];
      require(shares[at].type() == operand->value.type(), "a call gave a gradient of ",
              shares[at].type(), " for an operand of ", operand->value.type());
      usage_.note(operand, shares[at]);
      totals_.add(*operand, shares[at]);
    }
  }

  Usage usage_;
  Totals totals_;
  RepeatedValues repeated_;
};

}  // namespace

Values swept(const Steps& tape, std::span<const Seed> seeds) {
  Sweep sweep(tape, seeds);
  for (auto step = tape.steps.rbegin(); step != tape.steps.rend(); ++step) sweep.visit(*step);
  Values gradients;
  for (const Node* input : tape.inputs) gradients.push_back(sweep.gradient_of(*input));
  return gradients;
}

}  // namespace ndb::gradient
