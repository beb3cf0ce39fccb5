#include "program/program.h"

#include "core/caller.h"
#include "core/local_buffer.h"
#include "core/sanitizer.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "core/words.h"
#include "program/band_runner.h"
#include "program/expansion.h"
#include "program/loop_passes.h"
#include "program/loop_runners.h"
#include "program/parts.h"
#include "program/recomputation.h"

namespace ndb {
namespace {

// As `work_of` counts. Less takes a few microseconds.
constexpr double kLongWork = 1 << 15;
// The largest matrix of float64 that a list multiplies by.
constexpr int64_t kMostPooledBytes = 512;

void add_starts(Starts& starts, std::span<const View> inputs, std::span<const View> outputs) {
  for (const View& input : inputs) starts.push_back(input.data);
  for (const View& output : outputs) starts.push_back(output.data);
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
      graph_(with_slices_recomputed(
          with_lean_loops(with_parts_forwarded(expanded(std::move(graph)), device)))),
      plan_(graph_, backend_),
      given_starts_(std::ssize(graph_.inputs) + std::ssize(graph_.outputs)),
      arena_bytes_(plan_.arena_bytes),
      constants_(plan_.storages.size()) {
  for (size_t value = 0; value < graph_.values.size(); ++value) {
    const auto& [type, name, number] = graph_.values[value];
    if (!number) continue;
    const Array& element = constants_[plan_.places[value].storage] = new_array(type);
    number->write(type.dtype, element.data);
  }
  prepare_all();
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

Program::Program(const Program& outer, Plan body, size_t starts)
    : device_(outer.device_),
      backend_(outer.backend_),
      plan_(std::move(body)),
      given_starts_(static_cast<int64_t>(starts)),
      arena_bytes_(plan_.arena_bytes),
      constants_(plan_.storages.size()) {
  for (size_t storage = 0; storage < constants_.size(); ++storage) {
    const auto [kind, where, bytes] = plan_.storages[storage];
    if (kind == Plan::Storage::Kind::constant) constants_[storage] = outer.constants_[where];
  }
  prepare_all();
}

Program::~Program() = default;

void Program::prepare_all() {
  plan_.places.shrink_to_fit();  // most of a plan's memory, and a model keeps many plans
  packers_.resize(plan_.storages.size());
  holders_.resize(plan_.storages.size());
  sharers_.resize(plan_.storages.size());
  read_plain_.resize(plan_.storages.size());
  packed_.resize(plan_.kernels.size());
  lay_out_pool();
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
  for (const Launch& launch : launches_) {
    if (!launch.bands) continue;
    if (launch.bands->is_apart()) {
      band_room_bytes_ = std::max(band_room_bytes_, launch.bands->room_bytes());
    } else {
      need_room(launch.bands->room_bytes());
    }
    for (const auto& body : launch.bands->bodies()) {
      for (int storage = 0; const auto& [kind, where, bytes] : body->plan_.storages) {
        if (kind == Plan::Storage::Kind::constant)
          sharers_[where].emplace_back(body.get(), storage);
        ++storage;
      }
    }
  }
}

int64_t Program::kernel_count() const {
  int64_t count = 0;
  for (const Launch& launch : launches_)
    count += launch.bands ? launch.bands->bodies()[0]->kernel_count() : 1;
  return count;
}

int64_t Program::place_count() const {
  int64_t count = std::ssize(plan_.places);
  for (const Launch& launch : launches_) {
    if (!launch.bands) continue;
    for (const auto& body : launch.bands->bodies()) count += body->place_count();
  }
  return count;
}

int64_t Program::scratch_bytes() const {
  int64_t most = 0;
  for (const Launch& launch : launches_) {
    if (launch.bands) most = std::max(most, launch.bands->bodies()[0]->scratch_bytes());
  }
  return plan_.arena_bytes + std::min(most, INT64_MAX - plan_.arena_bytes);
}

Program::Address Program::address_of(int value) const {
  using Kind = Plan::Storage::Kind;
  const Plan::Place& place = plan_.places[value];
  const auto [kind, where, bytes] = plan_.storages[place.storage];
  if (kind == Kind::constant) return {0, &constants_[place.storage].data, place.offset};
  if (kind == Kind::arena) return {arena_start(), nullptr, where + place.offset};
  return {kind == Kind::output ? std::ssize(graph_.inputs) + where : where, nullptr, place.offset};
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

void Program::lay_out_pool() {
  pooled_.assign(plan_.storages.size(), -1);
  if (device_ != Device::cpu) return;
  int64_t used = 0;
  for (const auto& [step, packing] : plan_.kernels) {
    // No list gives more.
    if (plan_.places[step.result].shape.product() > kMostPooledBytes / 8) continue;
    for (const int input : step.inputs) {
      const int storage = plan_.places[input].storage;
      const auto [kind, where, bytes] = plan_.storages[storage];
      if (kind == Plan::Storage::Kind::constant && bytes <= kMostPooledBytes &&
          pooled_[storage] < 0)
        pooled_[storage] = std::exchange(used, used + round_up(bytes, 16));
    }
  }
  pool_ = std::make_unique<std::byte[]>(used);
  for (size_t storage = 0; storage < pooled_.size(); ++storage) copy_to_pool(storage);
}

void Program::copy_to_pool(size_t storage) {
  if (pooled_[storage] < 0 || constants_[storage].data == nullptr) return;
  std::memcpy(pool_.get() + pooled_[storage], constants_[storage].data,
              plan_.storages[storage].bytes);
}

std::optional<Location> Program::location_of(int value) const {
  const auto [start, constant, offset] = address_of(value);
  if (constant == nullptr) return Location{start, offset};
  const int64_t pooled = pooled_[plan_.places[value].storage];
  return pooled < 0 ? std::nullopt : std::optional(Location{arena_start() + 1, pooled + offset});
}

bool Program::add_to(KernelList& list, size_t number,
                     const std::function<Location(Location)>& moved) const {
  const Step& step = plan_.kernels[number].step;
  if (step.nest || step.bands) return false;
  std::vector<Location> locations;
  for (const int value : values_of(step)) {
    const std::optional<Location> location = location_of(value);
    if (!location) return false;
    locations.push_back(moved(*location));
  }
  const std::vector<View> views = views_of(step);
  if (!step.links.empty()) return list.add(chain_of(step, views), locations);
  return !step.inputs.empty() && list.add(call_of(number, views), locations);
}

void Program::prepare_launches() {
  const size_t count = plan_.kernels.size();
  std::unique_ptr<KernelList> list;
  while (launches_.size() < count) {
    if (!list) list = backend_.start_list({arena_start(), plan_.arena_bytes});
    const size_t first = launches_.size();
    size_t end = first;
    while (list && end < count && add_to(*list, end, std::identity()))
      plan_.kernels[end++].packing.reset();
    if (end > first) {
      need_room(list->room_bytes());
      launches_.push_back(
          {{}, std::exchange(list, nullptr)->finish(), nullptr, nullptr, end - first});
      launches_.resize(end);
      continue;
    }
    const Launch& launch = launches_.emplace_back(prepare(first));
    most_addresses_ = std::max(most_addresses_, launch.addresses.size());
    if (launch.loop) need_room(launch.loop->room_bytes());
  }
  if (count > 0 && launches_[0].listed == count) whole_ = launches_[0].kernel.get();
}

std::unique_ptr<PreparedKernel> Program::unrolled(int64_t runs, const Move& moved) const {
  if (whole_ == nullptr) return nullptr;
  const auto list = backend_.start_list({arena_start(), plan_.arena_bytes});
  for (int64_t run = 0; run < runs; ++run) {
    for (size_t number = 0; number < plan_.kernels.size(); ++number) {
      if (!add_to(*list, number, std::bind_front(std::cref(moved), run))) return nullptr;
    }
  }
  return list->finish();
}

bool Program::edits_in_place(size_t position) const {
  const Plan::Place& input = plan_.places[graph_.inputs[position]];
  const auto is_input = [&](int value) { return plan_.places[value].storage == input.storage; };
  for (auto kernel = plan_.kernels.rbegin(); kernel != plan_.kernels.rend(); ++kernel) {
    const Step& step = kernel->step;
    const auto reads = std::ranges::count_if(step.inputs, is_input);
    if (reads == 0) continue;
    const Plan::Storage& written = plan_.storages[plan_.places[step.result].storage];
    const View edited = views_of(step)[0];
    return reads == 1 && is_input(step.inputs[0]) && edited.is_row_major() &&
           edited.count() == input.shape.product() && step.links.empty() && !step.bands &&
           step.node->op->edits_first_operand && written.kind == Plan::Storage::Kind::output &&
           std::cmp_equal(written.where, position);
  }
  return false;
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
  if (step.bands) {
    launch.bands = std::make_unique<BandRunner>(*this, step);
  } else if (step.nest) {
    launch.kernel = backend_.prepare_nest(*step.nest);
  } else if (!step.links.empty()) {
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
  bind_storage(plan_.places[graph_.constants[position]].storage, weights);
}

void Program::bind_storage(int storage, Weights& weights) {
  if (read_plain_[storage]) constants_[storage] = weights.plain();
  copy_to_pool(storage);
  for (const int number : packers_[storage]) {
    const Plan::Kernel& kernel = plan_.kernels[number];
    packed_[number] =
        weights.packed(kernel.packing.value(), *kernel.step.node->op, kernel.step.node->attributes);
  }
  for (const auto& [kernel, operand] : holders_[storage])
    launches_[kernel].loop->bind(operand, weights);
  for (const auto& [body, own] : sharers_[storage]) body->bind_storage(own, weights);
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
  std::optional<Temporaries> temporaries;
  if (is_long_) temporaries.emplace();
  LocalBuffer host_arena(on_host ? arena_bytes_ : 0);
  const std::shared_ptr<Buffer> gpu_arena = on_host ? nullptr : backend_.allocate(arena_bytes_);
  Starts all;
  for (std::byte* start : starts) all.push_back(start);
  add_own(all, on_host ? host_arena.data() : gpu_arena->data());
  run_in_arena(all);
}

void Program::add_own(Starts& starts, std::byte* arena) const {
  starts.push_back(arena);
  starts.push_back(pool_.get());
}

void Program::run_launches(const Starts& starts) const {
  std::byte* const arena = starts[starts.size() - 2];
  const bool confines = kAddressSanitizer && device_ == Device::cpu;
  Starts room;
  room.reserve(most_addresses_);
  std::byte** const data = room.data();
  std::byte* const* const given = starts.data();
  std::shared_ptr<Buffer> band_rooms;
  int64_t threads = 0;
  for (size_t number = 0, count = launches_.size(); number < count; ++number) {
    const Launch& launch = launches_[number];
    if (launch.listed > 0) {
      if (confines) unpoison(arena, plan_.arena_bytes);
      launch.kernel->run(given);
      number += launch.listed - 1;
      continue;
    }
    if (confines) confine(plan_.kernels[number].step, plan_, arena);
    std::byte** next = data;
    for (const auto& [start, constant, offset] : launch.addresses)
      *next++ = *(constant != nullptr ? constant : given + start) + offset;
    if (launch.kernel) {
      launch.kernel->run(data);
    } else if (launch.loop) {
      launch.loop->run(data, arena + plan_.arena_bytes);
    } else if (launch.bands && !launch.bands->is_apart()) {
      launch.bands->run(data, arena + plan_.arena_bytes, 0, 1);
    } else if (launch.bands) {
      if (!band_rooms) {
        threads = thread_count();
        band_rooms = allocate_host(std::min(band_room_bytes_, INT64_MAX / kMaxThreads) * threads);
      }
      launch.bands->run(data, band_rooms->data(), band_room_bytes_, threads);
    } else {
      launch_kernel(number, data);
    }
  }
  if (confines) unpoison(arena, plan_.arena_bytes);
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
