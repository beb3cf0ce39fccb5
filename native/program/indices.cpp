#include "program/indices.h"

#include "ops/eager.h"

namespace ndb {

std::unordered_map<int, int64_t> indexed_lengths(const Graph& graph) {
  const auto is_empty = [&](int value) { return graph.values[value].type.shape.contains(0); };
  std::unordered_map<int, int64_t> lengths;
  for (const Graph::Node& node : graph.nodes) {
    const int first_index = node.op->first_index;
    if (first_index == kNoIndices) continue;
    if (is_empty(node.result) || std::ranges::any_of(node.operands, is_empty)) continue;
    const Dims& shape = graph.values[node.operands[0]].type.shape;
    int axis = normalize_axis(node.attributes.number("axis"), shape.size());
    for (const int indices : std::span(node.operands).subspan(first_index)) {
      int64_t& shortest = lengths.emplace(indices, INT64_MAX).first->second;
      shortest = std::min(shortest, shape[axis++]);
    }
  }
  return lengths;
}

void check_indices(const Array& indices, int64_t length) {
  const Array dense = as_row_major(on_device(indices, Device::cpu), indices.dtype);
  const bool is_unsigned = indices.dtype == DType::uint64;
  for (const int64_t index : std::span(dense.as<int64_t>(), dense.count())) {
    if (index >= (is_unsigned ? 0 : -length) && index < length) continue;
    fail(NDB_INDEX_OUT_OF_RANGE, "index ",
         is_unsigned ? to_text(static_cast<uint64_t>(index)) : to_text(index),
         " is out of range for an axis of length ", length);
  }
}

}  // namespace ndb
