// A Jacobian is a vector-Jacobian product, batched over the basis of the output. The function
// itself runs once.
#include "transforms/jacobian.h"

#include <numeric>

#include "transforms/batching_rules.h"
#include "transforms/gradient.h"
#include "transforms/loops.h"

namespace ndb {
namespace {

using namespace batching;

// Of the largest intermediate, over the rows that are computed together. Lower makes products and
// threads less efficient; higher leaves the cache, and takes more memory.
constexpr int64_t kChunkBytes = int64_t{4} << 20;

// Of those that depend on the graph's first input. A view takes none.
int64_t largest_bytes(const Graph& graph) {
  std::vector<bool> depends(graph.values.size());
  depends[graph.inputs[0]] = true;
  int64_t largest = 1;
  const auto mark = [&](int value, bool is_stored) {
    depends[value] = true;
    if (is_stored) largest = std::max(largest, graph.values[value].type.bytes());
  };
  for (const Graph::Node& node : graph.nodes) {
    if (std::ranges::none_of(node.operands, [&](int value) -> bool { return depends[value]; }))
      continue;
    mark(node.result, !node.op->is_view());
    for (const int value : node.more_results) mark(value, true);
  }
  return largest;
}

// Maps a graph of one position over 0, 1, ..., count - 1, a chunk at a time. Whatever does not
// depend on the position is computed before the scan, since its operands lie outside it.
Values over_positions(const Closure& row, int64_t count) {
  const auto chunk = [&](const Values& positions) {
    RowsList operands = all_stacked(positions);
    for (const Value& value : row.captured) operands.push_back({value, false});
    const Batch batch{positions[0].shape[0]};
    return batch.stacked(batched(row.graph, operands, batch));
  };
  const int64_t chunks =
      divide_up(count, std::max<int64_t>(kChunkBytes / largest_bytes(row.graph), 1));
  if (chunks <= 1) return chunk({iota(count, Device::cpu)});
  const int64_t length = divide_up(count, chunks);
  const Value positions = reshape(iota(chunks * length, Device::cpu), {chunks, length});
  Values results = scan(chunk, {}, {positions}, chunks, false);
  for (Value& rows : results)
    rows = along(reshape(rows, Dims{chunks * length} + rows.shape.from(2)), 0, 0, count);
  return results;
}

Values derivatives_of(const Vjp& vjp, size_t output) {
  const Type type = vjp.outputs()[output].type();
  const int64_t count = type.shape.product();
  Values cotangents;
  for (const Value& each : vjp.outputs())
    cotangents.push_back(broadcast_to(cast(1, each.dtype), each.shape));
  Uses uses(cotangents.size(), Use::none);
  uses[output] = count == 1 ? Use::whole : Use::partial;
  const auto gradients = [&](const Values& position) {
    const Value numbers = reshape(iota(count, Device::cpu), type.shape);
    cotangents[output] = cast(equal(numbers, position[0]), type.dtype);
    return vjp.pull_back(cotangents, uses);
  };
  if (count == 1) {
    Values results = vjp.pull_back(cotangents, uses);
    for (Value& each : results) each = reshape(each, type.shape + each.shape);
    return results;
  }
  const std::array position{Type{DType::int64, {}}};
  Values results = over_positions(traced(gradients, position).with_captured_as_inputs(), count);
  for (Value& rows : results) rows = reshape(rows, type.shape + rows.shape.from(1));
  return results;
}

}  // namespace

Values jacobian(const Body& body, const Values& inputs) {
  std::vector<int> chosen(inputs.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  const Vjp vjp(body, inputs, chosen);
  Values blocks;
  for (size_t output = 0; output < vjp.outputs().size(); ++output) {
    if (const DType dtype = vjp.outputs()[output].dtype; !is_float(dtype))
      fail(NDB_INVALID_TYPE, "a Jacobian needs floats as the results, got ", dtype);
    for (Value& block : derivatives_of(vjp, output)) blocks.push_back(std::move(block));
  }
  return blocks;
}

}  // namespace ndb
