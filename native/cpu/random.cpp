// Random draws. An element depends only on the state and on its row-major position, so threads can
// split the work anywhere between runs.
#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "ops/draws.h"

namespace ndb::cpu {
namespace {

using RunBuffer = std::array<std::byte, kLongestRun * sizeof(uint64_t)>;

struct Distribution {
  DrawKernel kernel;
  DType written;  // by the kernel
  int64_t work;   // for an element, roughly in additions
  random::IntegerBounds bounds = {};
};

random::State state_of(const Call& call) {
  const View& state = call.inputs[0];
  return {state.as<uint64_t>()[0], state.as<uint64_t>()[state.strides[0]]};
}

// A parameter's values for `count` elements from `first` on. The last one fills up its tile.
void gather(const View& parameter, const Dims& shape, int64_t first, int64_t count, std::byte* to) {
  const int64_t size = size_of(parameter.dtype);
  const auto copy = [&](std::byte* from, int64_t stride, int64_t at, int64_t length) {
    if (length > 0) kernels().copies[size]({from, 0, stride}, {to + at * size, 0, 1}, 1, length);
  };
  const int64_t padded = round_up(count, kDrawTile);
  if (parameter.count() == 1) return copy(parameter.data, 0, 0, padded);
  const Dims strides = parameter.broadcast(shape).strides;
  for (int64_t at = 0; at < count;) {
    const int64_t length = std::min(count - at, shape.back() - (first + at) % shape.back());
    copy(parameter.at(offset_at(first + at, shape, strides)), strides.back(), at, length);
    at += length;
  }
  copy(to + (count - 1) * size, 0, count, padded - count);
}

void draw(const Call& call, const Distribution& distribution) {
  const View& out = call.output;
  const int64_t total = out.count();
  const std::span<const View> parameters = call.inputs.subspan(1);
  const auto draw_runs = [&](int64_t begin, int64_t end) {
    alignas(kAlignment) std::array<RunBuffer, 3> buffers;
    Run run{state_of(call), 0, 0, {buffers[0].data(), buffers[1].data()}, {}, distribution.bounds};
    for (int64_t number = begin; number < end; ++number) {
      run.first = number * kLongestRun;
      run.count = std::min(kLongestRun, total - run.first);
      for (size_t at = 0; at < parameters.size(); ++at) {
        if (number == begin || parameters[at].count() > 1)
          gather(parameters[at], out.shape, run.first, run.count, buffers[at].data());
      }
      const bool direct = run.count % kDrawTile == 0 && distribution.written == out.dtype;
      run.out = direct ? out.at(run.first) : buffers[2].data();
      if (!distribution.kernel(run))
        throw Error(NDB_INVALID_VALUE, call.op.requirement(call)).named(call.op.name);
      if (direct) continue;
      const Stream drawn{run.out, false};
      kernels().casts[index_of(distribution.written)][index_of(out.dtype)](
          &drawn, out.at(run.first), run.count);
    }
  };
  parallel_ranges(divide_up(total, kLongestRun), kLongestRun * distribution.work, draw_runs);
}

}  // namespace

void draw_uniform(const Call& call) {
  const DType dtype = call.output.dtype;
  draw(call, {kernels().random.uniform[dtype == DType::float64 ? 1 : 0], dtype, 4});
}

void draw_normal(const Call& call) {
  const DType dtype = call.output.dtype;
  draw(call, {kernels().random.normal[dtype == DType::float64 ? 1 : 0], dtype, 8});
}

void draw_bernoulli(const Call& call) {
  draw(call, {kernels().random.bernoulli, DType::boolean, 4});
}

void draw_poisson(const Call& call) { draw(call, {kernels().random.poisson, DType::int64, 32}); }

void draw_integers(const Call& call) {
  const DType written = call.output.dtype == DType::uint64 ? DType::uint64 : DType::int64;
  draw(call, {kernels().random.integers, written, 8, integer_bounds(call)});
}

void draw_wide(const Call& call, DrawKernel RandomKernels::* which) {
  draw(call, {kernels().random.*which, DType::float64, 32});
}

void draw_permutation(const Call& call) {
  kernels().random.permutation(state_of(call), call.output.as<int64_t>(), call.output.count());
}

}  // namespace ndb::cpu
