// The functions through which a tracer applies a script, or asks what one gives.
#include "functions/functions.h"
#include "script/replay.h"

namespace ndb::functions {
namespace {

Values apply(std::string_view script, const Values& arrays, const Integers& lengths) {
  return replayed(parse_script(script, "function"), arrays, lengths.values);
}

// The input that a value is a view of, or -1; and whether it may show an element twice.
std::pair<int64_t, bool> source_of(const Graph& graph, int value) {
  bool read_only = false;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->result != value || !node->op->is_view()) continue;
    read_only = read_only || node->op->read_only;
    value = node->operands[0];
  }
  const auto input = std::ranges::find(graph.inputs, value);
  return {input == graph.inputs.end() ? -1 : input - graph.inputs.begin(), read_only};
}

std::pair<int64_t, bool> source_of(const Values& inputs, const Value& array) {
  const auto input = std::ranges::find(inputs, array.buffer, &Value::buffer);
  return {input == inputs.end() ? -1 : input - inputs.begin(), may_overlap_itself(array)};
}

Values infer_call(std::string_view text, const Values& arrays, const Integers& known,
                  const Integers& lengths, int64_t guess, bool whole) {
  require(known.values.size() == arrays.size(), "needs a flag for each array");
  GraphBuilder builder;
  builder.answer_reads_with(guess);
  Values inputs;
  for (const Value& array : arrays) {
    const Value input = builder.input(array.type());
    inputs.push_back(known.values[inputs.size()] != 0 ? array : input);
  }
  const Script script = parse_script(text, "function");
  Values results = whole ? replayed(script, inputs, lengths.values)
                         : last_results(script, inputs, lengths.values);
  const Value facts = new_array({DType::int64, {3 * std::ssize(results) + 1}});
  int64_t* fact = facts.as<int64_t>();
  for (Value& result : results) {
    const auto [source, read_only] =
        result.traced() ? source_of(builder.graph(), result.number()) : source_of(inputs, result);
    *fact++ = result.traced() ? 0 : 1;
    *fact++ = source;
    *fact++ = read_only ? 1 : 0;
    if (result.traced()) result = broadcast_to(build::cast(0, result.dtype), result.shape);
  }
  *fact = builder.has_guessed() ? 1 : 0;
  results.push_back(facts);
  return results;
}

}  // namespace

void add_scripts(Table& table) {
  table.add<apply>("internal.apply(script, arrays, lengths) -> list",
                   "A script's outputs. `arrays` are its inputs, and then its constants.");
  table.add<infer_call>(
      "internal.infer(script, arrays, known, lengths, guess, whole) -> list",
      "Arrays like a script's outputs or, unless `whole`, like the results of its last call.\n\n"
      "Only the `known` arrays are read, and an element of another is taken to be `guess`. A "
      "vector follows, which says of each result whether it is known, which input it views and "
      "whether it is read-only, and lastly whether anything was guessed.");
}

}  // namespace ndb::functions
