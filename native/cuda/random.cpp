// Random draws.
#include "cuda/drivers.h"
#include "ops/draws.h"

namespace ndb::cuda {
namespace {

using Kind = DrawJob::Kind;

DrawJob job_for(Kind kind, const View& state, const View& out) {
  DrawJob job{};
  job.kind = kind;
  job.state = state.as<uint64_t>();
  job.state_stride = state.strides[0];
  job.out = out.data;
  job.count = out.count();
  job.dtype = out.dtype;
  return job;
}

// The CPU refuses what the GPU would, and spares a wait for the verdict. Its draw is thrown away.
void check_on_host(const Call& call) {
  std::array<uint64_t, 3> words{};
  auto* memory = reinterpret_cast<std::byte*>(words.data());
  std::vector<View> inputs(call.inputs.begin(), call.inputs.end());
  inputs[0] = {memory, DType::uint64, {2}, {1}};
  const View one{memory + 2 * sizeof(uint64_t), call.output.dtype, {1}, {1}};
  cpu_backend().run(Call{call.op, call.attributes, inputs, one});
}

}  // namespace

void draw(Gpu& gpu, const Call& call, Kind kind) {
  const View& out = call.output;
  DrawJob job = job_for(kind, call.inputs[0], out);
  if (job.kind == Kind::integers) job.bounds = integer_bounds(call);
  std::vector<Held> arrays;
  for (size_t at = 1; at < call.inputs.size(); ++at) {
    View given = call.inputs[at];
    if (given.device != Device::cpu)
      given = arrays.emplace_back(reshaped(given.broadcast(out.shape), {out.count()}));
    job.parameters[at - 1] = parameter_of(given);
  }
  if (arrays.empty()) {
    check_on_host(call);
  } else {
    job.fault = gpu.fault();
    job.refusal = gpu.lasting(join(call.op.name, ": ", call.op.requirement(call)));
  }
  gpu.submit(job);
}

void draw_permutation(Gpu& gpu, const Call& call) {
  const int64_t count = call.output.count();
  const Array places = gpu.new_array(DType::int64, {count});
  gpu.submit(job_for(Kind::places, call.inputs[0], places));
  const Sorted sorted =
      sort_pairs(gpu, places, counting(gpu, count), std::bit_width(static_cast<uint64_t>(count)));
  gpu.submit(ShuffleJob{places.as<int64_t>(), sorted.keys.as<int64_t>(),
                        sorted.values.as<int64_t>(), call.output.as<int64_t>(), count});
}

}  // namespace ndb::cuda
