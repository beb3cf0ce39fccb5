// Stacks of small real matrices, which go one to each lane of a vector.
#include <atomic>

#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/kernels.h"
#include "cpu/linalg/drivers.h"
#include "cpu/linalg/matrix.h"
#include "cpu/linalg/small_kernels.h"
#include "ops/eager.h"

namespace ndb::cpu::linalg {
namespace {

struct LaneOp {
  const char* name;
  SmallKernel SmallMatrixKernels::* kernel;
  int passes;  // about how many eliminations it costs
  const char* fault = "";
};

constexpr const char* kSingular = "is singular";
constexpr const char* kNotFinite = "has a NaN or an infinity";

constexpr LaneOp kLaneOps[] = {
    {"cholesky", &SmallMatrixKernels::cholesky, 1, "is not positive definite"},
    {"inv", &SmallMatrixKernels::inv, 2, kSingular},
    {"det", &SmallMatrixKernels::det, 1},
    {"slogdet", &SmallMatrixKernels::slogdet, 1},
    {"lu", &SmallMatrixKernels::lu, 1},
    {"solve", &SmallMatrixKernels::solve, 2, kSingular},
    {"solve_triangular", &SmallMatrixKernels::solve_triangular, 1, kSingular},
    {"qr", &SmallMatrixKernels::qr, 2},
    {"qr_r", &SmallMatrixKernels::qr_r, 1},
    {"eigh", &SmallMatrixKernels::eigh, 16, kNotFinite},
    {"eigvalsh", &SmallMatrixKernels::eigvalsh, 10, kNotFinite},
    {"svd", &SmallMatrixKernels::svd, 20, kNotFinite},
    {"svdvals", &SmallMatrixKernels::svdvals, 12, kNotFinite},
};

// Threads share out runs of this many matrices, which fill the widest vector.
constexpr int64_t kRun = 16;
// So many go by between checks for an interrupt.
constexpr int64_t kPiece = 256 * kRun;

const LaneOp& lane_op(const Op& op) {
  // Never destroyed: other threads may still run ops while the process exits.
  static const auto* const by_number = [] {
    auto* table = new std::vector<const LaneOp*>(op_table().size());
    for (const LaneOp& entry : kLaneOps) (*table)[op_named(entry.name).number] = &entry;
    return table;
  }();
  return *(*by_number)[op.number];
}

bool is_small(const View& stack) {
  const auto suits = [](int64_t side) { return side > 0 && side <= kLongestSmallSide; };
  return is_float(stack.dtype) && suits(stack.shape[stack.rank() - 2]) && suits(stack.shape.back());
}

// Nothing if the matrices are not evenly spaced.
std::optional<SmallStack> as_stack(const View& view) {
  const int axes = view.rank() - 2;
  int64_t stride = 0, count = 1;
  for (int axis = axes - 1; axis >= 0; --axis) {
    if (count == 1) stride = view.strides[axis];
    if (view.shape[axis] != 1 && view.strides[axis] != stride * count) return std::nullopt;
    count *= view.shape[axis];
  }
  return SmallStack{view.data, view.shape[axes],   view.shape[axes + 1],
                    stride,    view.strides[axes], view.strides[axes + 1]};
}

SmallResult as_result(const View& view, int stack_axes) {
  int64_t elements = 1;
  for (int axis = stack_axes; axis < view.rank(); ++axis) elements *= view.shape[axis];
  return {view.data, elements};
}

// The first matrix that is refused, or else `count`.
int64_t run_on_threads(SmallKernel kernel, const SmallCall& call, int64_t count, int64_t work) {
  if (count <= kRun) return kernel(call, 0, count);
  std::atomic<int64_t> first_refused = count;
  parallel_ranges(divide_up(count, kRun), kRun * work, [&](int64_t first_run, int64_t last_run) {
    const int64_t last = std::min(last_run * kRun, count);
    for (int64_t begin = first_run * kRun; begin < last && begin < first_refused; begin += kPiece) {
      const int64_t end = std::min(begin + kPiece, last);
      const int64_t refused = kernel(call, begin, end);
      int64_t known = first_refused;
      while (refused < std::min(end, known) &&
             !first_refused.compare_exchange_weak(known, refused)) {
      }
      report_loop_work((end - begin) * work);
    }
  });
  return first_refused;
}

}  // namespace

bool run_in_lanes(const Call& call) {
  if (!std::ranges::all_of(call.inputs, is_small)) return false;
  const View& first = call.inputs[0];
  const int axes = first.rank() - 2;

  SmallCall small{{}, {}, call.attributes.flag("lower"), call.attributes.flag("unit")};
  std::array<std::shared_ptr<Buffer>, 2> copies;
  for (size_t at = 0; at < call.inputs.size(); ++at) {
    std::optional<SmallStack> stack = as_stack(call.inputs[at]);
    if (!stack) {
      const Array dense = new_array(call.inputs[at].type(), Device::cpu);
      copy_elements(call.inputs[at], dense);
      copies[at] = dense.buffer;
      stack = as_stack(dense);
    }
    small.inputs[at] = *stack;
  }
  small.results[0] = as_result(call.output, axes);
  for (size_t at = 0; at < call.more_outputs.size(); ++at)
    small.results[at + 1] = as_result(call.more_outputs[at], axes);

  const LaneOp& op = lane_op(call.op);
  const int64_t count = first.shape.first(axes).product();
  const int64_t work = op.passes * small.inputs[0].rows * small.inputs[0].columns;
  const SmallKernel kernel = kernels().of(first.dtype).small_matrices->*op.kernel;
  const int64_t refused = run_on_threads(kernel, small, count, work);
  if (refused < count) refuse_matrix(call, refused, op.fault);
  return true;
}

}  // namespace ndb::cpu::linalg
