#include "model/programs.h"

#include <set>

#include "core/thread_pool.h"
#include "core/traversal.h"
#include "model/inputs.h"

namespace ndb {
namespace {

template <class ShapeOf>
std::string listed(std::span<const Manifest::Port> ports, const ShapeOf& shape_of) {
  std::string text;
  for (size_t at = 0; at < ports.size(); ++at)
    text += join(at > 0 ? " with " : "", quoted(ports[at].name), " of shape ", shown(shape_of(at)));
  return text;
}

void check_ports(std::span<const Manifest::Port> ports, std::span<const Type> types,
                 std::span<const Type> first, const Dims& output) {
  for (size_t at = 0; at < ports.size(); ++at) {
    const auto& [dtype, shape] = types[at];
    require(dtype == first[at].dtype && shape.size() == first[at].shape.size(),
            "the programs disagree about ", quoted(ports[at].name));
    require(std::ssize(ports[at].lengths) <= shape.size(), quoted(ports[at].name),
            " names more lengths than it has axes");
    require(!ports[at].samples ||
                (!shape.empty() && !output.empty() && shape[0] != 0 && shape[0] == output[0]),
            quoted(ports[at].name), " lacks the sample axis");
  }
}

}  // namespace

Programs::Programs(const Manifest& manifest, std::vector<Signature> signatures, Device device)
    : inputs_(manifest.inputs),
      ties_(manifest.ties()),
      has_samples_(manifest.has_samples()),
      signatures_(std::move(signatures)),
      device_(device) {
  for (const auto& [inputs, outputs] : signatures_) {
    require(inputs.size() == manifest.inputs.size() && outputs.size() == manifest.outputs.size(),
            "a program's inputs and outputs are not those of the manifest");
    check_ports(manifest.inputs, inputs, signatures_[0].inputs, outputs[0].shape);
    check_ports(manifest.outputs, outputs, signatures_[0].outputs, outputs[0].shape);
  }
}

int64_t Programs::samples_in(std::span<const Array> inputs) const {
  std::optional<size_t> first;
  for (size_t at = 0; at < inputs.size(); ++at) {
    if (!inputs_[at].samples) continue;
    if (!first) first = at;
    if (inputs[at].shape[0] == inputs[*first].shape[0]) continue;
    fail(NDB_INVALID_VALUE, "input ", quoted(inputs_[*first].name), " has ",
         inputs[*first].shape[0], " samples, but ", quoted(inputs_[at].name), " has ",
         inputs[at].shape[0]);
  }
  return first ? inputs[*first].shape[0] : 1;
}

void Programs::check_ties(std::span<const Array> inputs) const {
  for (const auto& [one, other] : ties_) {
    const int64_t length = inputs[one.input].shape[one.axis];
    if (length == inputs[other.input].shape[other.axis]) continue;
    fail(NDB_INVALID_VALUE, "the length ", quoted(inputs_[one.input].lengths[one.axis]), " is ",
         length, " on axis ", one.axis, " of ", quoted(name_of(one.input)), ", but ",
         inputs[other.input].shape[other.axis], " on axis ", other.axis, " of ",
         quoted(name_of(other.input)));
  }
}

Dims Programs::accepted_shape(const Signature& signature, size_t input) const {
  Dims shape = signature.inputs[input].shape;
  if (inputs_[input].samples) shape[0] = kFree;
  return shape;
}

bool Programs::accepts(const Signature& signature, std::span<const Array> inputs) const {
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Dims& given = inputs[at].shape;
    const Dims& wanted = signature.inputs[at].shape;
    if (given.size() != wanted.size()) return false;
    for (int axis = inputs_[at].samples ? 1 : 0; axis < given.size(); ++axis) {
      if (given[axis] != wanted[axis] && wanted[axis] != kFree) return false;
    }
  }
  return true;
}

std::string Programs::described(std::span<const Array> inputs) const {
  return listed(inputs_, [&](size_t at) { return inputs[at].shape; });
}

void Programs::refuse_shapes(std::span<const Array> inputs) const {
  std::set<std::string> choices;
  for (const Signature& each : signatures_)
    choices.insert(listed(inputs_, [&](size_t at) { return accepted_shape(each, at); }));
  std::string accepted;
  for (const std::string& choice : choices)
    accepted += join(accepted.empty() ? "" : ", or ", choice);
  fail(NDB_INVALID_VALUE, "the model takes ", accepted, "; got ", described(inputs));
}

std::vector<Array> Programs::new_outputs(const Program& program, int64_t samples) const {
  std::vector<Array> outputs;
  outputs.reserve(program.graph().outputs.size());
  for (size_t at = 0; at < program.graph().outputs.size(); ++at) {
    Type type = program.output_type(at);
    if (samples != kFree) type.shape[0] = samples;
    outputs.push_back(new_array(type, device_));
  }
  return outputs;
}

void Programs::run_part(const Program& program, std::span<const Array> inputs,
                        std::span<const Array> outputs, int64_t first, int64_t samples) const {
  const auto start_of = [&](const View& batch, bool is_cut) {
    return first > 0 && is_cut ? batch.at(first * batch.strides[0]) : batch.data;
  };
  Starts starts;
  std::vector<Array> copies;
  for (size_t at = 0; at < inputs.size(); ++at) {
    const Array& input = inputs[at];
    const Manifest::Port& port = inputs_[at];
    const DType wanted = program.input_type(at).dtype;
    if (input.dtype == wanted && input.device == device_ && consecutive_count(input) > 0) {
      starts.push_back(start_of(input, port.samples));
      continue;
    }
    const Array part = port.samples ? input.viewed(input.narrowed(0, first, samples)) : input;
    starts.push_back(
        copies.emplace_back(on_device(as_input(part, wanted, port.name), device_)).data);
  }
  for (const Array& output : outputs) starts.push_back(start_of(output, has_samples_));
  program.run(starts);
}

void Programs::run_parts(const Program& program, std::span<const Array> inputs,
                         std::span<const Array> outputs, int64_t first, int64_t samples,
                         int64_t count) const {
  const auto run_one = [&](int64_t run) {
    const int64_t start = first + run * samples;
    try {
      run_part(program, inputs, outputs, start, samples);
    } catch (const Error& error) {
      if (error.status() != NDB_LINALG_ERROR || start == 0) throw;
      fail(NDB_LINALG_ERROR, error.what(), ", counting from sample ", start);
    }
  };
  // A thread that has a run to itself never waits for another between layers.
  const int64_t apart = count > 1 && device_ == Device::cpu ? count - count % thread_count() : 0;
  if (apart > 0) parallel_for(apart, run_one);
  for (int64_t run = apart; run < count; ++run) run_one(run);
}

}  // namespace ndb
