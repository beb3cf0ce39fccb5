#include "core/host_memory.h"
#include "cpu/column_sums.h"
#include "cpu/drivers.h"
#include "cpu/linalg/drivers.h"
#include "cpu/prepared.h"
#include "cpu/signals.h"
#include "cpu/tiling.h"
#include "cpu/winograd.h"

namespace ndb {
namespace {

using cpu::linalg::unless_small;

using Driver = void (*)(const Call&);

template <class Function>
struct Named {
  std::string_view name;
  Function function;
};

constexpr Named<Driver> kDrivers[] = {
    {"iota", cpu::iota},
    {"sum", with<cpu::reduce, cpu::Reducer::sum>},
    {"prod", with<cpu::reduce, cpu::Reducer::product>},
    {"max", with<cpu::reduce, cpu::Reducer::max>},
    {"min", with<cpu::reduce, cpu::Reducer::min>},
    {"softmax", with<cpu::softmax, &cpu::FloatKernels::softmax>},
    {"log_softmax", with<cpu::softmax, &cpu::FloatKernels::log_softmax>},
    {"layer_norm", cpu::layer_norm},
    {"cumulative_sum", with<cpu::scan, cpu::Reducer::sum>},
    {"cumulative_prod", with<cpu::scan, cpu::Reducer::product>},
    {"cumulative_max", with<cpu::scan, cpu::Reducer::max>},
    {"cumulative_min", with<cpu::scan, cpu::Reducer::min>},
    {"correlate", cpu::correlate},
    {"gather", cpu::gather},
    {"check", cpu::check},
    {"scatter", cpu::scatter},
    {"take_along", cpu::take_along},
    {"find", cpu::find},
    {"sort", with<cpu::sort, /*gives_positions=*/false>},
    {"argsort", with<cpu::sort, /*gives_positions=*/true>},
    {"top_k", cpu::top_k},
    {"argpartition", cpu::argpartition},
    {"argmax", with<cpu::find_extreme, cpu::Reducer::max>},
    {"argmin", with<cpu::find_extreme, cpu::Reducer::min>},
    {"searchsorted", cpu::search_sorted},
    {"suppress", cpu::suppress},
    {"random_uniform", cpu::draw_uniform},
    {"random_normal", cpu::draw_normal},
    {"random_bernoulli", cpu::draw_bernoulli},
    {"random_poisson", cpu::draw_poisson},
    {"random_integers", cpu::draw_integers},
    {"random_permutation", cpu::draw_permutation},
    {"random_exponential", with<cpu::draw_wide, &cpu::RandomKernels::exponential>},
    {"random_gamma", with<cpu::draw_wide, &cpu::RandomKernels::gamma>},
    {"random_beta", with<cpu::draw_wide, &cpu::RandomKernels::beta>},
    {"random_student", with<cpu::draw_wide, &cpu::RandomKernels::student>},
    {"random_binomial", with<cpu::draw_wide, &cpu::RandomKernels::binomial>},
    {"fft", cpu::fft},
    {"rfft", cpu::rfft},
    {"irfft", cpu::irfft},
    {"cholesky", unless_small<cpu::linalg::cholesky>},
    {"inv", unless_small<cpu::linalg::inv>},
    {"det", unless_small<cpu::linalg::det>},
    {"slogdet", unless_small<cpu::linalg::slogdet>},
    {"lu", unless_small<cpu::linalg::lu>},
    {"solve", unless_small<cpu::linalg::solve>},
    {"solve_triangular", unless_small<cpu::linalg::solve_triangular>},
    {"qr", unless_small<cpu::linalg::qr>},
    {"qr_r", unless_small<cpu::linalg::qr_r>},
    {"eigh", unless_small<cpu::linalg::eigh>},
    {"eigvalsh", unless_small<cpu::linalg::eigvalsh>},
    {"svd", unless_small<cpu::linalg::svd>},
    {"svdvals", unless_small<cpu::linalg::svdvals>},
    {"eig", cpu::linalg::eig},
    {"eigvals", cpu::linalg::eigvals},
    {"expm", cpu::linalg::expm},
    {"matmul", cpu::matmul},
    {"conv", cpu::convolve},
    {"max_pool", with<cpu::pool, &cpu::FloatKernels::max_pool>},
    {"avg_pool", with<cpu::pool, &cpu::FloatKernels::avg_pool>},
    {"conv_weight_gradient", cpu::conv_weight_gradient},
    {"max_pool_gradient", with<cpu::pool_gradient, &cpu::FloatKernels::max_pool_gradient>},
    {"avg_pool_gradient", with<cpu::pool_gradient, &cpu::FloatKernels::avg_pool_gradient>},
};

using Preparer = std::unique_ptr<PreparedKernel> (*)(const Call&);

constexpr Named<Preparer> kPreparers[] = {
    {"concat", cpu::prepare_concat},
    {"update", cpu::prepare_update},
    {"matmul", cpu::prepare_matmul},
    {"gather", cpu::prepare_gather},
    {"sum", with<cpu::prepare_reduce, cpu::Reducer::sum>},
    {"prod", with<cpu::prepare_reduce, cpu::Reducer::product>},
    {"max", with<cpu::prepare_reduce, cpu::Reducer::max>},
    {"min", with<cpu::prepare_reduce, cpu::Reducer::min>},
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() : drivers_(op_table().size()) {
    for (const auto& [name, driver] : kDrivers) drivers_[op_named(name).number] = driver;
  }

  std::shared_ptr<Buffer> allocate(int64_t bytes) override { return allocate_host(bytes); }

  void run(const Chain& chain) override { cpu::run_chain(chain); }

  std::unique_ptr<PreparedKernel> prepare(const Chain& chain) override {
    return cpu::prepare_chain(chain);
  }

  std::unique_ptr<PreparedKernel> prepare(const Call& call) override {
    for (const auto& [name, preparer] : kPreparers) {
      if (name == call.op.name) return preparer(call);
    }
    return nullptr;
  }

  std::unique_ptr<KernelList> start_list(Location room) override {
    return cpu::start_instruction_list(room);
  }

  void run(const Call& call) override {
    const Driver driver = call.op.compose != nullptr ? call.op.compose : drivers_[call.op.number];
    if (driver == nullptr) fail(NDB_INTERNAL_ERROR, call.op.name, " has no CPU kernel");
    driver(call);
  }

  bool takes_nest(const Nest& nest) override {
    return cpu::Tiling::of(nest) || cpu::sums_columns(nest);
  }

  std::unique_ptr<PreparedKernel> prepare_nest(const Nest& nest) override {
    return cpu::Tiling::of(nest) ? cpu::prepare_nest(nest) : cpu::prepare_column_sums(nest);
  }

  bool takes_epilogue(const Op& op, DType dtype) override {
    return is_float(dtype) && op.product != ProductKind::none;
  }

  std::optional<std::string> packing(const Op& op, const Attributes& attributes,
                                     const Type& weights) override {
    if (!is_float(weights.dtype) || weights.shape.product() == 0) return std::nullopt;
    if (attributes.has("winograd")) return join("winograd ", attributes.number("winograd"));
    if (op.product == ProductKind::convolution)
      return join("conv in ", attributes.number("groups"), " groups");
    if (op.product == ProductKind::matrix && weights.shape.size() == 2 && weights.shape[1] > 1)
      return "matmul";
    return std::nullopt;
  }

  Array pack(const Op& op, const Attributes& attributes, const View& weights) override {
    return op.product == ProductKind::convolution ? cpu::pack_convolution(attributes, weights)
                                                  : cpu::pack_matmul(weights);
  }

  std::function<Array()> unpacker(const Attributes& attributes, const Type& weights,
                                  const Array& packed) override {
    if (!attributes.has("winograd")) return nullptr;
    return [side = attributes.number("winograd"), shape = weights.shape, packed] {
      return cpu::original_weights(side, shape, packed);
    };
  }

 private:
  std::vector<Driver> drivers_;
};

}  // namespace

Backend& cpu_backend() {
  // Never destroyed: other threads may still run ops while the process exits.
  static Backend* const cpu = new CpuBackend;
  return *cpu;
}

}  // namespace ndb
