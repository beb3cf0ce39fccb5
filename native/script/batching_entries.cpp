// The functions through which a tracer reaches `vmap` and `jacobian`.
#include "functions/functions.h"
#include "script/run_fused.h"
#include "script/script.h"
#include "transforms/batching.h"
#include "transforms/jacobian.h"

namespace ndb::functions {
namespace {

Values mapped_call(std::string_view script, const Values& mapped, const Values& captured,
                   const Integers& lengths, const Integers& shared) {
  const Body body = body_of(script, captured, lengths.values);
  return run_fused([&](const Values& given) { return vmap(body, given, shared.values); }, mapped);
}

Values derivatives(std::string_view script, const Values& arrays, const Integers& lengths,
                   const Integers& argnums) {
  const Body body = body_of(script, {}, lengths.values);
  Values chosen;
  for (const int64_t at : argnums.values) {
    require(at >= 0 && at < std::ssize(arrays), "`argnums` has ", at, ", but there are ",
            arrays.size(), " arrays");
    chosen.push_back(arrays[at]);
  }
  const Body of_chosen = [&](const Values& given) {
    Values inputs = arrays;
    for (size_t at = 0; at < given.size(); ++at) inputs[argnums.values[at]] = given[at];
    return body(inputs);
  };
  return run_fused([&](const Values& given) { return jacobian(of_chosen, given); }, chosen);
}

}  // namespace

void add_batching(Table& table) {
  table.add<mapped_call>(
      "internal.vmap(script, mapped, captured, lengths, shared) -> list",
      "A script's outputs for each row of the `mapped` arrays, stacked. Those at the "
      "positions `shared` do not depend on the row, and are given once.");
  table.add<derivatives>("internal.jacobian(script, arrays, lengths, argnums) -> list",
                         "For each of a script's outputs, its derivatives with respect to each of "
                         "the arrays at `argnums`, with the output's axes first.");
}

}  // namespace ndb::functions
