// Ops that read or write the positions that integer arrays name. A negative index counts from
// the end, and one out of range is an error when the op runs.
#include <cstring>

#include "ops/indexing.h"

#include "ops/builder.h"
#include "ops/layout.h"
#include "ops/rules.h"

namespace ndb {
namespace {

void read_as_indices(std::span<Operand> operands) {
  for (Operand& operand : operands) {
    if (!is_integer(operand.dtype))
      fail(NDB_INDEX_OUT_OF_RANGE, "indices must be integers, not ", operand.dtype);
    // As int64, the largest values would wrap around to valid negative ones.
    operand.read_as = operand.dtype == DType::uint64 ? DType::uint64 : DType::int64;
  }
}

// The indices broadcast together, and their shape replaces the axes that they index.
Dims gathered_shape(const Attributes& attributes, const Dims& source, std::span<Operand> indices) {
  read_as_indices(indices);
  const int first = normalize_axis(attributes.number("axis"), source.size());
  require(std::ssize(indices) <= source.size() - first, "there are more indices than axes");
  Dims chosen;
  for (const Operand& index : indices) chosen = broadcast_shapes(chosen, index.shape);
  // An empty axis is refused only by the kernel, since a loop that takes no step may index one.
  Dims shape = source.first(first);
  for (const int64_t length : chosen) shape.push_back(length);
  for (const int64_t length : source.from(first + static_cast<int>(indices.size())))
    shape.push_back(length);
  check_shape(shape);
  return shape;
}

Type gather_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return {operands[0].dtype, gathered_shape(attributes, operands[0].shape, operands.subspan(1))};
}

// The first operand, with the second merged into it at the positions that the rest name.
Type scatter_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Dims target = gathered_shape(attributes, operands[0].shape, operands.subspan(2));
  merge_of(attributes);
  require(broadcasts_to(operands[1].shape, target), "cannot write values of shape ",
          operands[1].shape, " to a selection of shape ", target);
  return {read_all_as(operands.first(2), operands[0].dtype), operands[0].shape};
}

// A scatter writes what a gather with the same indices would read.
Dims selection(const CallTypes& call) {
  return gathered_shape(call.attributes, call.shape(0), call.operands.subspan(2));
}

double scatter_work(const CallTypes& call) { return count_of(selection(call)); }

// Only samples that lie before the indexed axes are followed.
int follow_scatter(Samples& at) {
  const int axis = at.axis + (at.operand == 1 ? selection(at).size() - at.shape(1).size() : 0);
  return at.operand < 2 && axis < axis_of(at) ? axis : kMixed;
}

int follow_gather(Samples& at) {
  const int after = axis_of(at) + static_cast<int>(at.operands.size()) - 1;  // the indexed axes
  if (at.operand > 0) return follow_broadcast(at) - (at.shape(0).size() - after);
  if (at.axis < axis_of(at)) return at.axis;
  return at.axis < after ? kMixed : follow_broadcast(at);
}

// Gathers with each index from a stand-in for its axis, which works on every device.
void check_each_index(const Call& call) {
  const std::span<const View> indices = call.inputs.subspan(call.op.first_index);
  if (std::ranges::any_of(indices, [](const View& index) { return index.count() == 0; })) return;
  const Array element = new_array({DType::boolean, {}}, call.output.device);
  clear(element);
  const Dims& source = call.inputs[0].shape;
  int axis = normalize_axis(call.attributes.number("axis"), source.size());
  for (const View& index : indices) {
    Dims shape = Dims::filled(axis, 1);
    shape.push_back(source[axis]);
    const Array line{element.broadcast(shape), element.buffer};
    const Array positions{index, std::make_shared<Buffer>(nullptr)};
    build::op<"gather">({line, build::reshape(positions, {index.count()})}, {{"axis", axis++}});
  }
}

// One index for each element of the result; the other axes broadcast.
Type take_along_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  read_as_indices(operands.subspan(1));
  Dims source = operands[0].shape;
  require(source.size() == operands[1].shape.size(), "indices of shape ", operands[1].shape,
          " need as many axes as the array of shape ", source);
  source[normalize_axis(attributes.number("axis"), source.size())] = 1;
  return {operands[0].dtype, broadcast_shapes(source, operands[1].shape)};
}

int follow_take_along(Samples& at) { return at.operand == 1 ? at.axis : follow_other_axes(at); }

// The row-major positions of the first `count` true elements, and zeros if there are fewer.
Type find_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  read_all_as(operands, DType::boolean);
  return {DType::int64, {attributes.number("count")}};
}

Type check_rule(const Op& op, const Attributes& attributes, std::span<Operand> operands) {
  const int64_t status = attributes.number("status");
  require(status == NDB_INVALID_VALUE || status == NDB_INDEX_OUT_OF_RANGE ||
              status == NDB_DIVISION_BY_ZERO || status == NDB_LINALG_ERROR,
          "cannot fail with the status ", status);
  attributes.list("text");
  return gather_rule(op, attributes, operands);
}

}  // namespace

Dims packed_text(std::string_view text) {
  text = text.substr(0, sizeof(int64_t) * kMaxRank);
  Dims words = Dims::filled(static_cast<int>((text.size() + 7) / 8), 0);
  std::memcpy(words.begin(), text.data(), text.size());
  return words;
}

void fail_check(const Attributes& attributes) {
  const Dims& words = attributes.list("text");
  std::string text(reinterpret_cast<const char*>(words.begin()), sizeof(int64_t) * words.size());
  // It may come from a file.
  std::erase_if(text, [](char each) { return each < ' ' || each > '~'; });
  fail(static_cast<ndb_status>(attributes.number("status")), text);
}

Merge merge_of(const Attributes& attributes) {
  if (!attributes.has("merge")) return Merge::replace;
  return static_cast<Merge>(attributes.list("merge", 1, 0, static_cast<int>(Merge::minimum))[0]);
}

std::vector<Op> indexing_ops() {
  return {
      Op("gather", {2, 1 + kMaxRank}, "axis", gather_rule, 1, one_pass, follow_gather,
         {.check_when_empty = check_each_index}),
      Op("check", {2, 1 + kMaxRank}, "axis status text", check_rule, 1, one_pass, follow_gather),
      Op("scatter", {3, 2 + kMaxRank}, "axis merge", scatter_rule, 2, scatter_work, follow_scatter,
         {.check_when_empty = check_each_index, .edits_first_operand = true}),
      Op("take_along", {2, 2}, "axis", take_along_rule, 1, one_pass, follow_take_along,
         {.refuses_values = true}),
      Op("find", {1, 1}, "count", find_rule, kNoIndices, one_pass, mixes_samples),
  };
}

}  // namespace ndb
