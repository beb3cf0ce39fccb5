#include "program/program.h"

#include "core/sanitizer.h"
#include "core/words.h"
#include "ops/snapshot.h"

namespace ndb {
namespace {

// Under the sanitizer, a kernel may touch no part of the arena but its own inputs and result.
void confine(const Step& step, const Plan& plan, const Buffer& arena) {
  if (!kAddressSanitizer) return;
  const auto allow = [&](int value) {
    const Plan::Storage& storage = plan.storages[plan.places[value].storage];
    if (storage.kind == Plan::Storage::Kind::arena)
      unpoison(arena.data() + storage.where, storage.bytes);
  };
  poison(arena.data(), arena.bytes());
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
      graph_(std::move(graph)),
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
  routine_ = [this](auto inputs, auto outputs) { launch(inputs, outputs); };
  if (device != Device::cpu)
    routine_ = gpu_backend(device).replayed(routine_, std::ssize(plan_.kernels));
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
  std::vector<Array> dense;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Type given = inputs[position].type();
    require(given == input_type(position), "input ", position, " must be ", input_type(position),
            ", got ", given);
    dense.push_back(as_row_major(on_device(inputs[position], device_), given.dtype));
  }
  std::vector<Array> outputs;
  outputs.reserve(graph_.outputs.size());
  for (size_t position = 0; position < graph_.outputs.size(); ++position)
    outputs.push_back(new_array(output_type(position), device_));
  run_into(std::vector<View>(dense.begin(), dense.end()),
           std::vector<View>(outputs.begin(), outputs.end()));
  return outputs;
}

void Program::launch(std::span<const View> inputs, std::span<const View> outputs) const {
  const std::shared_ptr<Buffer> arena = backend_.allocate(plan_.arena_bytes);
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
        return arena->data() + storage.where;
    }
  };
  const auto view_of = [&](int value) {
    const Plan::Place& place = plan_.places[value];
    // Numbers stay on the host.
    const Array& constant = constants_[place.storage];
    return View{start_of(place.storage) + place.offset, place.dtype, place.shape, place.strides,
                constant.buffer ? constant.device : device_};
  };

  std::vector<View> views;
  for (size_t number = 0; number < plan_.kernels.size(); ++number) {
    const auto& [step, packing] = plan_.kernels[number];
    if (device_ == Device::cpu) confine(step, plan_, *arena);
    views.clear();
    for (const int input : step.inputs) views.push_back(view_of(input));
    const View result = view_of(step.result);
    if (!step.links.empty()) {
      backend_.run(Chain{step.links, views, result});
      continue;
    }
    const size_t operands = step.node->operands.size();
    const Call call{*step.node->op,
                    step.node->attributes,
                    std::span(views).first(operands),
                    result,
                    packing ? &packed_[number] : nullptr,
                    {std::span(views).subspan(operands), step.activation}};
    result.count() == 0 ? call.op.check_when_empty(call) : backend_.run(call);
  }
}

}  // namespace ndb
