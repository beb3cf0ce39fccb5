// The graphs must take the same steps, and differ only in the axes that hold samples, which no op
// may mix.
#include "model/independence.h"

#include <cstring>

#include "ops/eager.h"

namespace ndb {
namespace {

constexpr ndb_samples kNone{kMixed, 1, false};

bool same_contents(const Array& a, const Array& b) {
  if (a.data == b.data && a.strides == b.strides) return true;
  const Array one = as_row_major(on_device(a, Device::cpu), a.dtype);
  const Array other = as_row_major(on_device(b, Device::cpu), b.dtype);
  return a.count() == 0 || std::memcmp(one.data, other.data, a.type().bytes()) == 0;
}

bool same_number(const Graph::Value& a, const Graph::Value& b) {
  std::array<uint64_t, 2> bits{};
  if (a.number) a.number->write(a.type.dtype, bits.data());
  if (b.number) b.number->write(b.type.dtype, &bits[1]);
  return a.number.has_value() == b.number.has_value() && bits[0] == bits[1];
}

class Comparison {
 public:
  Comparison(const Batch& whole, const Batch& part) : whole_(whole), part_(part) {}

  bool holds(const std::vector<bool>& batched) {
    const Graph& a = whole_.closure.graph;
    const Graph& b = part_.closure.graph;
    if (!same_outline(a, b)) return false;
    for (size_t at = 0; at < a.values.size(); ++at) {
      if (!place(a.values[at], b.values[at])) return false;
    }
    for (size_t at = 0; at < batched.size(); ++at) {
      if (positions_[a.inputs[at]].axis != (batched[at] ? 0 : kMixed)) return false;
    }
    for (size_t at = 0; at < a.constants.size(); ++at) {
      if (!same_constant(at, positions_[a.constants[at]].axis)) return false;
    }
    for (size_t at = 0; at < a.nodes.size(); ++at) {
      if (!same_step(a.nodes[at], b.nodes[at]) || !follows(a, a.nodes[at])) return false;
    }
    return std::ranges::all_of(a.outputs, [&](int output) {
      return positions_[output].axis == 0 && a.values[output].type.shape[0] == whole_.samples;
    });
  }

 private:
  static bool same_outline(const Graph& a, const Graph& b) {
    return a.values.size() == b.values.size() && a.nodes.size() == b.nodes.size() &&
           a.inputs == b.inputs && a.constants == b.constants && a.outputs == b.outputs;
  }

  // Finds the one axis that grows with the batch, if there is one.
  bool place(const Graph::Value& a, const Graph::Value& b) {
    ndb_samples& position = positions_.emplace_back(kNone);
    const Dims& longer = a.type.shape;
    const Dims& shorter = b.type.shape;
    if (a.type.dtype != b.type.dtype || longer.size() != shorter.size() || !same_number(a, b))
      return false;
    for (int axis = 0; axis < longer.size(); ++axis) {
      if (longer[axis] == shorter[axis]) continue;
      const int64_t each = longer[axis] / whole_.samples;
      if (position.axis != kMixed || longer[axis] != each * whole_.samples ||
          shorter[axis] != each * part_.samples)
        return false;
      position = {axis, each, false};
    }
    return true;
  }

  // One that grows with the batch must only repeat itself.
  bool same_constant(size_t number, int axis) const {
    const Array& a = whole_.closure.captured[number];
    const Array& b = part_.closure.captured[number];
    if (axis == kMixed) return same_contents(a, b);
    const View first = b.narrowed(axis, 0, 1);
    return same_contents(a, b.viewed(first.broadcast(a.shape))) &&
           same_contents(b, b.viewed(first.broadcast(b.shape)));
  }

  // `shape` and `count` only repeat the result's shape.
  bool same_step(const Graph::Node& a, const Graph::Node& b) const {
    const auto same_setting = [](const Attribute& one, const Attribute& other) {
      return one.name == other.name &&
             (one.name == "shape" || one.name == "count" || one.values == other.values);
    };
    const auto same_body = [&](const auto& one, const auto& other) {
      return Comparison(whole_, part_).holds_for_body(*one, *other);
    };
    return a.op == b.op && a.operands == b.operands && a.result == b.result &&
           std::ranges::equal(a.attributes.entries(), b.attributes.entries(), same_setting) &&
           std::ranges::equal(a.attributes.bodies, b.attributes.bodies, same_body);
  }

  bool holds_for_body(const Graph& a, const Graph& b) {
    if (!same_outline(a, b)) return false;
    for (size_t at = 0; at < a.values.size(); ++at) {
      if (!place(a.values[at], b.values[at])) return false;
    }
    for (size_t at = 0; at < a.nodes.size(); ++at) {
      if (!same_step(a.nodes[at], b.nodes[at]) || !follows(a, a.nodes[at])) return false;
    }
    return true;
  }

  // Whether the op takes the samples to the axis that grows. A broadcast may start such an axis.
  bool follows(const Graph& graph, const Graph::Node& node) {
    std::vector<Operand> operands;
    std::vector<ndb_samples> given;
    for (const int operand : node.operands) {
      const Type& type = graph.values[operand].type;
      operands.push_back({type.dtype, type.shape});
      given.push_back(type.shape.contains(0) ? kNone : positions_[operand]);
    }
    ndb_samples& result = positions_[node.result];
    if (graph.values[node.result].type.shape.contains(0) && node.more_results.empty()) return true;
    if (std::ranges::all_of(given, [](const ndb_samples& each) { return each.axis == kMixed; }))
      return node.op->read_only || result.axis == kMixed;
    // A loop's bodies have been compared, and it keeps each value's axes.
    if (!node.attributes.bodies.empty()) return keeps_samples(graph, node);
    const ndb_samples found =
        follow_samples(*node.op, node.attributes, operands, given, whole_.samples);
    const int axis = std::exchange(result, found).axis;
    for (const int more : node.more_results) {
      if (std::exchange(positions_[more], found).axis != axis) return false;
    }
    return found.axis != kMixed && found.axis == axis;
  }

  // The body was followed as if no axis that holds samples had been merged with another.
  bool keeps_samples(const Graph& graph, const Graph::Node& node) const {
    const auto is_one_row = [&](int value) {
      const int axis = positions_[value].axis;
      return axis == kMixed || graph.values[value].type.shape[axis] == whole_.samples;
    };
    return std::ranges::all_of(node.operands, is_one_row) && is_one_row(node.result) &&
           std::ranges::all_of(node.more_results, is_one_row);
  }

  const Batch& whole_;
  const Batch& part_;
  std::vector<ndb_samples> positions_;  // by value
};

}  // namespace

bool has_same_rows(const Batch& whole, const Batch& part, const std::vector<bool>& batched) {
  return Comparison(whole, part).holds(batched);
}

}  // namespace ndb
