#include "program/program.h"

#include "core/caller.h"
#include "core/local_buffer.h"
#include "core/sanitizer.h"
#include "core/traversal.h"
#include "core/words.h"
#include "program/expansion.h"
#include "program/loop_passes.h"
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

Program::Program(Graph graph, Device device)
    : device_(device),
      backend_(backend_for(device)),
      graph_(with_lean_loops(expanded(std::move(graph)))),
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
    const LoopRunner* loop = launches_.emplace_back(prepare(kernel)).loop.get();
    most_addresses_ = std::max(most_addresses_, launches_.back().addresses.size());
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
  if (kind == Kind::constant) return {0, &constants_[place.storage].data, place.offset};
  const int64_t inputs = std::ssize(graph_.inputs);
  if (kind == Kind::arena)
    return {inputs + std::ssize(graph_.outputs), nullptr, where + place.offset};
  return {kind == Kind::output ? inputs + where : where, nullptr, place.offset};
}

// Of the constants, only the numbers have values yet.
Program::Launch Program::prepare(size_t number) const {
  const auto& [step, packing] = plan_.kernels[number];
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
  if (!step.links.empty()) {
    launch.kernel = backend_.prepare(
        Chain{step.links, std::span(views).first(step.inputs.size()), views.back()});
  } else if (step.node->op->run_bodies != nullptr) {
    launch.loop = LoopRunner::of(graph_, *step.node, device_);
  } else {
    launch.kernel = backend_.prepare(call_of(number, views));
    if (launch.kernel && packing) launch.addresses[1] = {0, &packed_[number].data, 0};
  }
  return launch;
}

// The views are those of the kernel's inputs, and then of its results.
Call Program::call_of(size_t number, std::span<const View> views) const {
  const auto& [step, packing] = plan_.kernels[number];
  const size_t operands = step.node->operands.size();
  const size_t inputs = step.inputs.size();
  return {*step.node->op,
          step.node->attributes,
          views.first(operands),
          views[inputs],
          packing ? &packed_[number] : nullptr,
          {views.first(inputs).subspan(operands), step.activation},
          views.subspan(inputs + 1)};
}

void Program::bind(size_t position, Weights& weights) {
  const Graph::Value& constant = graph_.values[graph_.constants[position]];
  require(weights.type() == constant.type, "constant ", quoted(constant.name), " must be ",
          constant.type, ", got ", weights.type());
  const int storage = plan_.places[graph_.constants[position]].storage;
  if (read_plain_[storage]) constants_[storage] = weights.plain();
  for (const int number : packers_[storage]) {
    const Plan::Kernel& kernel = plan_.kernels[number];
    packed_[number] =
        weights.packed(kernel.packing.value(), *kernel.step.node->op, kernel.step.node->attributes);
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
  const bool on_host = device_ == Device::cpu;
  LocalBuffer host_arena(on_host ? arena_bytes_ : 0);
  const std::shared_ptr<Buffer> gpu_arena = on_host ? nullptr : backend_.allocate(arena_bytes_);
  Starts all;
  for (std::byte* start : starts) all.push_back(start);
  all.push_back(on_host ? host_arena.data() : gpu_arena->data());
  run_in_arena(all);
}

void Program::run_in_arena(const Starts& starts) const {
  const bool confines = kAddressSanitizer && device_ == Device::cpu;
  Starts room;
  room.reserve(most_addresses_);
  std::byte** const data = room.data();
  std::byte* const* const given = starts.data();
  for (const Launch& launch : launches_) {
    const size_t number = &launch - launches_.data();
    if (confines) confine(plan_.kernels[number].step, plan_, starts.back());
    std::byte** next = data;
    for (const auto& [start, constant, offset] : launch.addresses)
      *next++ = *(constant != nullptr ? constant : given + start) + offset;
    if (launch.kernel) {
      launch.kernel->run(data);
    } else if (launch.loop) {
      launch.loop->run(data, starts.back() + plan_.arena_bytes);
    } else {
      launch_kernel(number, data);
    }
  }
  if (confines) unpoison(starts.back(), plan_.arena_bytes);
}

void Program::launch_kernel(size_t number, std::byte* const* data) const {
  const Step& step = plan_.kernels[number].step;
  SmallVector<View, 16> views;
  const auto list = [&](int value) {
    const Plan::Place& place = plan_.places[value];
    // Numbers stay on the host.
    const Array& constant = constants_[place.storage];
    views.emplace_back(data[views.size()], place.dtype, place.shape, place.strides,
                       constant.buffer ? constant.device : device_);
  };
  for (const int input : step.inputs) list(input);
  list(step.result);
  for (const int more : step.more_results) list(more);
  if (step.links.empty()) return run_on(backend_, call_of(number, views));
  backend_.run(Chain{step.links, {views.data(), step.inputs.size()}, views.back()});
}

}  // namespace ndb
