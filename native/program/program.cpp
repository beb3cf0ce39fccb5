#include "program/program.h"

#include "core/caller.h"
#include "core/local_buffer.h"
#include "core/sanitizer.h"
#include "core/traversal.h"
#include "core/words.h"
#include "ops/snapshot.h"
#include "program/expansion.h"
#include "program/loop_runners.h"

namespace ndb {
namespace {

// As `work_of` counts. Less takes a few microseconds.
constexpr double kLongWork = 1 << 15;

void add_starts(Starts& starts, std::span<const View> inputs, std::span<const View> outputs) {
  for (const View& input : inputs) starts.push_back(input.data);
  for (const View& output : outputs) starts.push_back(output.data);
}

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
  std::ranges::for_each(step.more_results, allow);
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
      arena_bytes_(plan_.arena_bytes),
      packers_(plan_.storages.size()),
      holders_(plan_.storages.size()),
      read_plain_(plan_.storages.size()),
      constants_(plan_.storages.size()),
      packed_(plan_.kernels.size()) {
  for (size_t value = 0; value < graph_.values.size(); ++value) {
    const auto& [type, name, number] = graph_.values[value];
    if (!number) continue;
    const Array& element = constants_[plan_.places[value].storage] = new_array(type);
    number->write(type.dtype, element.data);
  }
  bool has_loops = false;
  for (int kernel = 0; kernel < std::ssize(plan_.kernels); ++kernel) {
    const Step& step = plan_.kernels[kernel].step;
    const LoopRunner* loop = launches_.emplace_back(prepare(step)).loop.get();
    for (size_t at = 0; at < step.inputs.size(); ++at) {
      const int storage = plan_.places[step.inputs[at]].storage;
      if (at == 1 && plan_.kernels[kernel].packing) {
        packers_[storage].push_back(kernel);
      } else if (loop != nullptr && loop->holds(at)) {
        holders_[storage].emplace_back(kernel, at);
      } else {
        read_plain_[storage] = true;
      }
    }
    if (loop == nullptr) continue;
    has_loops = true;
    if (loop->room_bytes() > INT64_MAX - plan_.arena_bytes)
      fail(NDB_OUT_OF_MEMORY, "the program needs more memory than can be addressed");
    arena_bytes_ = std::max(arena_bytes_, plan_.arena_bytes + loop->room_bytes());
  }
  if (device == Device::cpu) {
    is_long_ = work_of(graph_) >= kLongWork;
    return;
  }
  // The host drives a loop, so its launches cannot be recorded.
  if (has_loops) return;
  const auto routine = [this](std::span<const View> inputs, std::span<const View> outputs) {
    Starts starts;
    add_starts(starts, inputs, outputs);
    launch(starts);
  };
  replayed_ = gpu_backend(device).replayed(routine, std::ssize(plan_.kernels));
}

Program::~Program() = default;

Program::Address Program::address_of(int value) const {
  using Kind = Plan::Storage::Kind;
  const Plan::Place& place = plan_.places[value];
  const auto [kind, where, bytes] = plan_.storages[place.storage];
  if (kind == Kind::arena) return {kind, 0, where + place.offset};
  if (kind == Kind::constant) return {kind, place.storage, place.offset};
  const int64_t first = kind == Kind::output ? std::ssize(graph_.inputs) : 0;
  return {kind, static_cast<int>(first + where), place.offset};
}

// Of the constants, only the numbers have values yet.
Program::Launch Program::prepare(const Step& step) const {
  Launch launch;
  std::vector<View> views;
  const auto add = [&](int value) {
    const Plan::Place& place = plan_.places[value];
    launch.addresses.push_back(address_of(value));
    views.push_back({constants_[place.storage].data, place.dtype, place.shape, place.strides});
  };
  std::ranges::for_each(step.inputs, add);
  add(step.result);
  std::ranges::for_each(step.more_results, add);
  if (!step.links.empty())
    launch.chain =
        backend_.prepare({step.links, std::span(views).first(step.inputs.size()), views.back()});
  else if (step.node->op->run_bodies != nullptr)
    launch.loop = LoopRunner::of(graph_, *step.node, device_);
  return launch;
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
  for (const auto& [kernel, operand] : holders_[storage])
    launches_[kernel].loop->bind(operand, weights);
}

std::byte* Program::start_of(size_t position, const Array& input,
                             std::vector<Array>& copies) const {
  const Type& wanted = input_type(position);
  if (input.dtype != wanted.dtype || input.shape != wanted.shape)
    fail(NDB_INVALID_VALUE, "input ", position, " must be ", wanted, ", got ", input.type());
  if (input.device == device_ && consecutive_count(input) > 0) return input.data;
  if (static_cast<double>(input.count()) >= kLongWork) CallerScope::before_long_work();
  return copies.emplace_back(as_row_major(on_device(input, device_), input.dtype)).data;
}

void Program::run(const Starts& starts) const {
  if (!replayed_) return launch(starts);
  const size_t inputs = graph_.inputs.size();
  std::vector<View> views;
  for (size_t at = 0; at < starts.size(); ++at) {
    const Type& type = at < inputs ? input_type(at) : output_type(at - inputs);
    views.push_back({starts[at], type.dtype, type.shape, row_major_strides(type.shape), device_});
  }
  replayed_(std::span(views).first(inputs), std::span(views).subspan(inputs));
}

void Program::launch(const Starts& starts) const {
  if (device_ != Device::cpu) return run_in(backend_.allocate(arena_bytes_)->data(), starts);
  LocalBuffer arena(arena_bytes_);
  run_in(arena.data(), starts);
}

void Program::run_in(std::byte* arena, const Starts& starts) const {
  using Kind = Plan::Storage::Kind;
  const bool on_host = device_ == Device::cpu;
  Starts data;
  for (size_t number = 0; number < launches_.size(); ++number) {
    if (on_host) confine(plan_.kernels[number].step, plan_, arena);
    const auto& [addresses, chain, loop] = launches_[number];
    data.clear();
    for (const auto& [kind, which, offset] : addresses) {
      std::byte* start = kind == Kind::arena      ? arena
                         : kind == Kind::constant ? constants_[which].data
                                                  : starts[which];
      data.push_back(start + offset);
    }
    if (chain) {
      chain->run(data.data());
    } else if (loop) {
      loop->run(data.data(), arena + plan_.arena_bytes);
    } else {
      launch_kernel(number, data);
    }
  }
  if (on_host) unpoison(arena, plan_.arena_bytes);
}

void Program::launch_kernel(size_t number, const Starts& data) const {
  const auto& [step, packing] = plan_.kernels[number];
  SmallVector<View, 16> listed;
  const auto list = [&](int value) {
    const Plan::Place& place = plan_.places[value];
    // Numbers stay on the host.
    const Array& constant = constants_[place.storage];
    listed.emplace_back(data[listed.size()], place.dtype, place.shape, place.strides,
                        constant.buffer ? constant.device : device_);
  };
  for (const int input : step.inputs) list(input);
  list(step.result);
  for (const int more : step.more_results) list(more);
  const View& result = listed[step.inputs.size()];
  const std::span<const View> views(listed.data(), step.inputs.size());
  if (!step.links.empty()) return backend_.run(Chain{step.links, views, result});
  const size_t operands = step.node->operands.size();
  const Call call{*step.node->op,
                  step.node->attributes,
                  views.first(operands),
                  result,
                  packing ? &packed_[number] : nullptr,
                  {views.subspan(operands), step.activation},
                  {&result + 1, step.more_results.size()}};
  run_on(backend_, call);
}

}  // namespace ndb
