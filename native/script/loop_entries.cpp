// The functions through which a script loops and branches. Each of its own functions comes with the
// arrays and the lengths that it captured.
#include "script/script.h"
#include "transforms/loops.h"

namespace ndb::functions {
namespace {

Values run_scan(std::string_view step, const Values& carry, const Values& xs, int64_t length,
                bool reverse, const Values& captured, const Integers& lengths) {
  return scan(body_of(step, captured, lengths.values), carry, xs, length, reverse);
}

Values run_while_loop(std::string_view test, std::string_view step, const Values& carry,
                      const Values& test_captured, const Integers& test_lengths,
                      const Values& step_captured, const Integers& step_lengths) {
  return while_loop(body_of(test, test_captured, test_lengths.values),
                    body_of(step, step_captured, step_lengths.values), carry);
}

// An op on captured values alone would run outside the branch, though it may be costly or refuse
// them. So each traced one joins the operands.
Body branch_of(std::string_view text, const Values& captured, const Integers& lengths, size_t own,
               Values& operands) {
  const size_t first = operands.size();
  std::ranges::copy_if(captured, std::back_inserter(operands), &Value::traced);
  return [=, body = body_of(text, {}, lengths.values)](const Values& given) {
    Values inputs(given.begin(), given.begin() + static_cast<int64_t>(own));
    for (size_t next = first; const Value& value : captured)
      inputs.push_back(value.traced() ? given[next++] : value);
    return body(inputs);
  };
}

Values run_cond(const Value& test, std::string_view if_true, std::string_view if_false,
                const Values& operands, const Values& true_captured, const Integers& true_lengths,
                const Values& false_captured, const Integers& false_lengths) {
  Values all = operands;
  const Body first = branch_of(if_true, true_captured, true_lengths, operands.size(), all);
  const Body second = branch_of(if_false, false_captured, false_lengths, operands.size(), all);
  return cond(test, first, second, all);
}

}  // namespace

void add_loops(Table& table) {
  table.add<run_scan>("internal.scan(step, carry, xs, length, reverse, captured, lengths) -> list",
                      "The last carry, and then each other output of every step, stacked.\n\n"
                      "The step takes the carry and a row of each of `xs`, and gives the next "
                      "carry before its other outputs.");
  table.add<run_while_loop>(
      "internal.while_loop(test, step, carry, test_captured, test_lengths, step_captured, "
      "step_lengths) -> list",
      "The first carry for which the test gives false. The step gives the next.");
  table.add<run_cond>(
      "internal.cond(test, if_true, if_false, operands, true_captured, true_lengths, "
      "false_captured, false_lengths) -> list",
      "What the branch that the test chooses gives for the operands.");
}

}  // namespace ndb::functions
