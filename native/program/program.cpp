#include "program/program.h"

#include "core/local_buffer.h"
#include "core/sanitizer.h"
#include "core/traversal.h"
#include "core/words.h"
#include "ops/snapshot.h"
#include "program/expansion.h"

namespace ndb {
namespace {

// Under the sanitizer, a kernel may touch no part of the arena but its own inputs and result.
void confine(const Step& step, const Plan& plan, const std::byte* arena) {
  if (!kAddressSanitizer) return;
  const auto allow = [&](int value) {
    const Plan::Storage& storage = plan.storages[plan.places[value].storage];
    if (storage.kind == Plan::Storage::Kind::arena) unpoison(arena + storage.where, storage.bytes);
  };
  poison(arena, plan.arena_bytes);
  std::ranges::for_each(step.inputs, allow);
  allow(step.result);
}

}  // namespace

const Array& Weights::plain() {
  if (!forms_.contains("")) {
    const bool ready = values_.buffer->frozen() && values_.is_row_major();
    forms_.emplace("", ready ? values_ : freeze(copy_of(values_, values_.dtype)));
  }
  return forms_.at("");
}

const Array& Weights::packed(const std::string& packing, const Graph::Node& node,
                             Backend& backend) {
  if (!forms_.contains(packing))
    forms_.emplace(packing, freeze(backend.pack(*node.op, node.attributes, values_)));
  return forms_.at(packing);
}

Program::Program(Graph graph, Device device)
    : device_(device),
      backend_(backend_for(device)),
      graph_(expanded(std::move(graph))),
      plan_(graph_, backend_),
      packers_(plan_.storages.size()),
      read_plain_(plan_.storages.size()),
      constants_(plan_.storages.size()),
      packed_(plan_.kernels.size()) {
  for (int kernel = 0; kernel < std::ssize(plan_.kernels); ++kernel) {
    const std::vector<int>& inputs = plan_.kernels[kernel].step.inputs;
    for (size_t at = 0; at < inputs.size(); ++at) {
      const int storage = plan_.places[inputs[at]].storage;
      if (at == 1 && plan_.kernels[kernel].packing) {
        packers_[storage].push_back(kernel);
      } else {
        read_plain_[storage] = true;
      }
    }
  }
  for (size_t value = 0; value < graph_.values.size(); ++value) {
    const auto& [type, name, number] = graph_.values[value];
    if (!number) continue;
    const Array& element = constants_[plan_.places[value].storage] = new_array(type);
    number->write(type.dtype, element.data);
  }
  if (device == Device::cpu) return;
  replayed_ = gpu_backend(device).replayed(
      [this](auto inputs, auto outputs) { launch(inputs, outputs); }, std::ssize(plan_.kernels));
}

void Program::bind(size_t position, Weights& weights) {
  const Graph::Value& constant = graph_.values[graph_.constants[position]];
  require(weights.type() == constant.type, "constant ", quoted(constant.name), " must be ",
          constant.type, ", got ", weights.type());
  const int storage = plan_.places[graph_.constants[position]].storage;
  if (read_plain_[storage]) constants_[storage] = weights.plain();
  for (const int number : packers_[storage]) {
    const Plan::Kernel& kernel = plan_.kernels[number];
    packed_[number] = weights.packed(kernel.packing.value(), *kernel.step.node, backend_);
  }
}

std::vector<Array> Program::run(std::span<const Array> inputs) const {
  require(inputs.size() == graph_.inputs.size(), "the program takes ", graph_.inputs.size(),
          " inputs, got ", inputs.size());
  Views dense;
  std::vector<Array> copies;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Array& given = inputs[position];
    const Type& wanted = input_type(position);
    if (given.dtype != wanted.dtype || given.shape != wanted.shape)
      fail(NDB_INVALID_VALUE, "input ", position, " must be ", wanted, ", got ", given.type());
    const bool ready = given.device == device_ && consecutive_count(given) > 0;
    dense.push_back(
        ready ? given : copies.emplace_back(as_row_major(on_device(given, device_), given.dtype)));
  }
  std::vector<Array> outputs;
  Views results;
  outputs.reserve(graph_.outputs.size());
  for (size_t position = 0; position < graph_.outputs.size(); ++position)
    results.push_back(outputs.emplace_back(new_array(output_type(position), device_)));
  run_into(dense, results);
  return outputs;
}

void Program::launch(std::span<const View> inputs, std::span<const View> outputs) const {
  const bool on_host = device_ == Device::cpu;
  LocalBuffer host_arena(on_host ? plan_.arena_bytes : 0);
  const std::shared_ptr<Buffer> gpu_arena =
      on_host ? nullptr : backend_.allocate(plan_.arena_bytes);
  std::byte* const arena = on_host ? host_arena.data() : gpu_arena->data();
  const auto start_of = [&](int number) {
    const Plan::Storage& storage = plan_.storages[number];
    switch (storage.kind) {
      case Plan::Storage::Kind::input:
        return inputs[storage.where].data;
      case Plan::Storage::Kind::output:
        return outputs[storage.where].data;
      case Plan::Storage::Kind::constant:
        return constants_[number].data;
      default:
        return arena + storage.where;
    }
  };
  SmallVector<View, 16> listed;
  const auto list = [&](int value) -> const View& {
    const Plan::Place& place = plan_.places[value];
    // Numbers stay on the host.
    const Array& constant = constants_[place.storage];
    return listed.emplace_back(start_of(place.storage) + place.offset, place.dtype, place.shape,
                               place.strides, constant.buffer ? constant.device : device_);
  };

  for (size_t number = 0; number < plan_.kernels.size(); ++number) {
    const auto& [step, packing] = plan_.kernels[number];
    if (on_host) confine(step, plan_, arena);
    listed.clear();
    for (const int input : step.inputs) list(input);
    const View& result = list(step.result);
    const std::span<const View> views(listed.data(), step.inputs.size());
    if (!step.links.empty()) {
      backend_.run(Chain{step.links, views, result});
      continue;
    }
    const size_t operands = step.node->operands.size();
    const Call call{*step.node->op,
                    step.node->attributes,
                    views.first(operands),
                    result,
                    packing ? &packed_[number] : nullptr,
                    {views.subspan(operands), step.activation}};
    result.count() == 0 ? call.op.check_when_empty(call) : backend_.run(call);
  }
}

}  // namespace ndb
