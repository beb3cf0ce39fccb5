#include "script/run_fused.h"

#include "ops/reads.h"
#include "script/specializer.h"

namespace ndb {
namespace {

bool any_traced(const Values& values) { return std::ranges::any_of(values, &Value::traced); }

}  // namespace

Values run_fused(const Body& body, Values inputs) {
  if (any_traced(inputs)) return body(inputs);
  std::vector<Type> types;
  for (const Value& input : inputs) types.push_back(input.type());
  Closure closure;
  try {
    closure = traced(body, types).with_captured_as_inputs();
  } catch (const NeedsValue&) {
    return body(inputs);
  }
  inputs.insert(inputs.end(), closure.captured.begin(), closure.captured.end());
  if (any_traced(inputs)) return applied(closure.graph, inputs);
  Device device = Device::cpu;
  for (const Value& input : inputs) {
    Reads::note(input);
    if (device == Device::cpu) device = input.device;
  }
  const std::vector<Array> results = run_program(Program(std::move(closure.graph), device),
                                                 std::vector<Array>(inputs.begin(), inputs.end()));
  return {results.begin(), results.end()};
}

}  // namespace ndb
