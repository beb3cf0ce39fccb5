// A GPU behind the back-end interface.
#include "core/caller.h"
#include "cuda/drivers.h"

namespace ndb::cuda {
namespace {

struct Driver {
  std::string_view op;
  void (*run)(Gpu&, const Call&);
  bool takes_numbers = false;  // from the host, after its first operand
};

constexpr Driver kDrivers[] = {
    {"iota", iota},
    {"sum", with<reduce, Merge::add>},
    {"prod", with<reduce, Merge::multiply>},
    {"max", with<reduce, Merge::maximum>},
    {"min", with<reduce, Merge::minimum>},
    {"softmax", with<softmax, /*logarithm=*/false>},
    {"log_softmax", with<softmax, /*logarithm=*/true>},
    {"layer_norm", layer_norm, true},
    {"cumulative_sum", with<scan, Merge::add>},
    {"cumulative_prod", with<scan, Merge::multiply>},
    {"gather", gather},
    {"check", gather},
    {"scatter", scatter},
    {"take_along", take_along},
    {"find", find},
    {"sort", with<sort, /*gives_positions=*/false>},
    {"argsort", with<sort, /*gives_positions=*/true>},
    {"top_k", with<sort, /*gives_positions=*/false>},
    {"argmax", with<find_extreme, Merge::maximum>},
    {"argmin", with<find_extreme, Merge::minimum>},
    {"searchsorted", search_sorted},
    {"suppress", suppress},
    {"random_uniform", with<draw, DrawJob::Kind::uniform>, true},
    {"random_normal", with<draw, DrawJob::Kind::normal>, true},
    {"random_bernoulli", with<draw, DrawJob::Kind::bernoulli>, true},
    {"random_poisson", with<draw, DrawJob::Kind::poisson>, true},
    {"random_integers", with<draw, DrawJob::Kind::integers>, true},
    {"random_permutation", draw_permutation},
    {"random_exponential", with<draw, DrawJob::Kind::exponential>, true},
    {"random_gamma", with<draw, DrawJob::Kind::gamma>, true},
    {"random_beta", with<draw, DrawJob::Kind::beta>, true},
    {"random_student", with<draw, DrawJob::Kind::student>, true},
    {"random_binomial", with<draw, DrawJob::Kind::binomial>, true},
    {"matmul", matmul},
    {"conv", convolve},
    {"max_pool", with<pool, /*averages=*/false>},
    {"avg_pool", with<pool, /*averages=*/true>},
    {"conv_weight_gradient", conv_weight_gradient},
    {"max_pool_gradient", pool_gradient},
    {"avg_pool_gradient", pool_gradient},
};

class CudaBackend final : public GpuBackend {
 public:
  explicit CudaBackend(Device device) : gpu_(device), drivers_(op_table().size()) {
    for (const Driver& driver : kDrivers) drivers_[op_named(driver.op).number] = &driver;
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return gpu_.allocate(bytes); }

  void run(const Chain& chain) override {
    gpu_.take_turn([&] { run_chain(gpu_, chain); });
  }

  void run(const Call& call) override {
    const Driver* driver = drivers_[call.op.number];
    if (driver == nullptr && call.op.compose == nullptr)
      fail(NDB_DEVICE_ERROR, call.op.name, " has no GPU kernel; move its operands to the CPU");
    gpu_.take_turn([&] {
      std::vector<View> inputs(call.inputs.begin(), call.inputs.end());
      const auto copies = move_numbers(inputs, driver == nullptr || driver->takes_numbers);
      Call moved = call;
      moved.inputs = inputs;
      driver != nullptr ? driver->run(gpu_, moved) : call.op.compose(moved);
    });
  }

  // What follows a matmul is one chain in any case. A convolution's bias can join that chain.
  bool takes_epilogue(const Op& op, DType /*dtype*/) override {
    return op.product == ProductKind::convolution;
  }

  std::optional<std::string> packing(const Op& op, const Attributes& /*attributes*/,
                                     const Type& weights) override {
    if (op.product == ProductKind::convolution && weights.shape.product() > 0) return "conv";
    return std::nullopt;
  }

  Array pack(const Op& /*op*/, const Attributes& /*attributes*/, const View& weights) override {
    return pack_convolution(weights);
  }

  void upload(std::byte* to, const std::byte* from, int64_t bytes) override {
    gpu_.submit(Upload{to, from, bytes});
  }
  void download(std::byte* to, const std::byte* from, int64_t bytes) override {
    gpu_.submit(Download{to, from, bytes});
  }
  void wait() override { gpu_.submit(Wait{false}); }
  void trim() override { gpu_.submit(Trim{}); }

  Routine replayed(Routine routine, int64_t kernels) override {
    return cuda::replayed(gpu_, std::move(routine), kernels);
  }

  std::shared_ptr<Buffer> borrow(const View& view, std::shared_ptr<Buffer> owner,
                                 intptr_t stream) override {
    return gpu_.borrow(view, std::move(owner), stream);
  }
  void lend(const Buffer& buffer, intptr_t stream) override { gpu_.lend(buffer, stream); }

 private:
  // A kernel writes each number, so that a graph records it, as it would not a copy from the host.
  std::vector<Array> move_numbers(std::span<View> inputs, bool takes_numbers) {
    std::vector<Array> copies;
    for (View& input : inputs) {
      const bool stays = takes_numbers && &input != inputs.data() && input.rank() == 0;
      if (input.device != Device::cpu || stays) continue;
      const Array& copy = copies.emplace_back(gpu_.new_array(input.dtype, {}));
      if (input.count() > 0) copy_elements(input.laid_out({}, {}), copy);
      input = copy.broadcast(input.shape);
    }
    return copies;
  }

  Gpu gpu_;
  std::vector<const Driver*> drivers_;
};

}  // namespace
}  // namespace ndb::cuda

ndb::GpuBackend& ndb::gpu_backend(Device device) {
  CallerScope::before_long_work();
  const int gpu = ordinal_of(device);
  cuda::require_gpu(gpu);
  // Never destroyed: arrays may be freed while the process exits.
  static std::array<GpuBackend*, kMostGpus> backends{};
  static std::array<std::once_flag, kMostGpus> made;
  std::call_once(made[gpu], [&] { backends[gpu] = new cuda::CudaBackend(device); });
  return *backends[gpu];
}
