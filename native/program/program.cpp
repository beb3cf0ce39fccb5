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

std::vector<int> values_of(const Step& step) {
  std::vector<int> values = step.inputs;
  values.push_back(step.result);
  values.insert(values.end(), step.more_results.begin(), step.more_results.end());
  return values;
}

Chain chain_of(const Step& step, std::span<const View> views) {
  return {step.links, views.first(step.inputs.size()), views.back()};
}

// Under the sanitizer, a kernel may touch no part of the arena but its own inputs and result.
void confine(const Step& step, const Plan& plan, const std::byte* arena) {
  const auto allow = [&](int value) {
    const Plan::Storage& storage = plan.storages[plan.places[value].storage];
    if (storage.kind == Plan::Storage::Kind::arena) unpoison(arena + storage.where, storage.bytes);
  };
  poison(arena, plan.arena_bytes);
  std::ranges::for_each(values_of(step), allow);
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
  prepare_launches();
  for (int kernel = 0; kernel < std::ssize(plan_.kernels); ++kernel) {
    const Step& step = plan_.kernels[kernel].step;
    const LoopRunner* loop = launches_[kernel].loop.get();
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
  }
  if (device == Device::cpu) {
    is_long_ = work_of(graph_) >= kLongWork;
    return;
  }
  // The host drives a loop, so its launches cannot be recorded.
  if (std::ranges::any_of(launches_, [](const Launch& each) { return each.loop != nullptr; }))
    return;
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

// Those of its inputs, and then of its results. Of the constants, only the numbers have values yet.
std::vector<View> Program::views_of(const Step& step) const {
  std::vector<View> views;
  for (const int value : values_of(step)) {
    const Plan::Place& place = plan_.places[value];
    views.push_back({constants_[place.storage].data, place.dtype, place.shape, place.strides});
  }
  return views;
}

// Whether it is a chain of single elements, each of which is a number or has a Location.
bool Program::is_scalar(const Step& step) const {
  const auto is_known = [&](int value) {
    const Address address = address_of(value);
    return address.constant == nullptr || *address.constant != nullptr;
  };
  return !step.links.empty() && plan_.places[step.result].shape.product() == 1 &&
         std::ranges::all_of(step.inputs, is_known);
}

void Program::prepare_launches() {
  const std::vector<Plan::Kernel>& kernels = plan_.kernels;
  while (launches_.size() < kernels.size()) {
    size_t end = launches_.size();
    while (end < kernels.size() && is_scalar(kernels[end].step)) ++end;
    if (end > launches_.size() && prepare_scalars(end - launches_.size())) continue;
    do {
      const Launch& launch = launches_.emplace_back(prepare(launches_.size()));
      most_addresses_ = std::max(most_addresses_, launch.addresses.size());
      if (launch.loop) need_room(launch.loop->room_bytes());
    } while (launches_.size() < end);
  }
}

// The next kernels, as one launch.
bool Program::prepare_scalars(size_t count) {
  std::vector<std::vector<View>> views(count);
  std::vector<std::vector<Location>> locations(count);
  std::vector<PlacedChain> chains;
  int64_t links = 0;
  for (size_t at = 0; at < count; ++at) {
    const Step& step = plan_.kernels[launches_.size() + at].step;
    views[at] = views_of(step);
    for (const int value : values_of(step))
      locations[at].push_back({address_of(value).start, address_of(value).offset});
    chains.push_back({chain_of(step, views[at]), locations[at]});
    links = std::max(links, std::ssize(step.links));
  }
  const Location room{std::ssize(graph_.inputs) + std::ssize(graph_.outputs), plan_.arena_bytes};
  std::unique_ptr<PreparedKernel> kernel = backend_.prepare(chains, room);
  if (!kernel) return false;
  need_room(links * int64_t{sizeof(uint64_t)});
  launches_.push_back({{}, std::move(kernel), nullptr, count});
  launches_.resize(launches_.size() + count - 1);
  return true;
}

void Program::need_room(int64_t bytes) {
  if (bytes > INT64_MAX - plan_.arena_bytes)
    fail(NDB_OUT_OF_MEMORY, "the program needs more memory than can be addressed");
  arena_bytes_ = std::max(arena_bytes_, plan_.arena_bytes + bytes);
}

Program::Launch Program::prepare(size_t number) const {
  const auto& [step, packing] = plan_.kernels[number];
  const std::vector<View> views = views_of(step);
  Launch launch;
  for (const int value : values_of(step)) launch.addresses.push_back(address_of(value));
  if (!step.links.empty()) {
    launch.kernel = backend_.prepare(chain_of(step, views));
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
  for (size_t number = 0, count = launches_.size(); number < count; ++number) {
    const Launch& launch = launches_[number];
    if (launch.scalars > 0) {
      if (confines) unpoison(starts.back(), plan_.arena_bytes);
      launch.kernel->run(given);
      number += launch.scalars - 1;
      continue;
    }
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
  backend_.run(chain_of(step, views));
}

}  // namespace ndb
