// The functions through which a script, or a tracer, differentiates a script.
#include "functions/functions.h"
#include "script/run_fused.h"
#include "script/script.h"
#include "transforms/gradient.h"

namespace ndb::functions {
namespace {

std::vector<int> positions_in(const Integers& argnums, const Values& arrays) {
  std::vector<int> positions;
  for (const int64_t at : argnums.values) {
    require(at >= 0 && at < std::ssize(arrays), "`argnums` has ", at, ", but there are ",
            arrays.size(), " arrays");
    positions.push_back(static_cast<int>(at));
  }
  return positions;
}

Values copies(Values values) {
  for (Value& value : values) value = copy(value);
  return values;
}

Values value_and_gradients(std::string_view script, const Values& arrays, const Integers& lengths,
                           const Integers& argnums) {
  return copies(
      value_and_grad(body_of(script, {}, lengths.values), arrays, positions_in(argnums, arrays)));
}

Values vjp(std::string_view script, const Values& arrays, const Integers& lengths,
           const Integers& argnums, const Integers& given_uses, const Values& given) {
  Uses uses;
  for (const int64_t use : given_uses.values) {
    require(use >= NDB_USE_WHOLE && use <= NDB_USE_NONE, "a use is from 0 to 3, got ", use);
    uses.push_back(static_cast<Use>(use));
  }
  const Body backwards = [&](const Values& inputs) {
    auto next = inputs.begin() + std::ssize(arrays);
    const Vjp call(body_of(script, {}, lengths.values), {inputs.begin(), next},
                   positions_in(argnums, arrays));
    Values cotangents = call.outputs();
    require(uses.size() == cotangents.size() &&
                std::ssize(uses) - std::ranges::count(uses, Use::none) == std::ssize(given),
            "needs a use for each output, and a cotangent for each that is used");
    for (size_t at = 0; at < uses.size(); ++at) {
      if (uses[at] != Use::none) cotangents[at] = *next++;
    }
    return copies(call.pull_back(cotangents, uses));
  };
  Values inputs = arrays;
  inputs.insert(inputs.end(), given.begin(), given.end());
  const auto is_on_host = [](const Value& input) { return input.device == Device::cpu; };
  return std::ranges::all_of(inputs, is_on_host) ? backwards(inputs) : run_fused(backwards, inputs);
}

}  // namespace

void add_gradients(Table& table) {
  table.add<value_and_gradients>(
      "internal.value_and_grad(script, arrays, lengths, argnums) -> list",
      "A script's outputs, and then the gradients of the first with respect to some arrays.");
  table.add<vjp>(
      "internal.vjp(script, arrays, lengths, argnums, uses, cotangents) -> list",
      "The gradients of some arrays, given those of the script's outputs that are used.\n\n"
      "An output's use is 0 if all its elements count, 1 if some may meet a weight of 0, 2 if some "
      "may be left out even where they hold NaN, and 3 if it is not used.");
}

}  // namespace ndb::functions
