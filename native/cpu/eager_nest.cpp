// A long chain of one eager call, as a nest, which keeps cheap links in registers.
#include "cpu/eager_nest.h"

#include "ops/host.h"
#include "ops/nest.h"

namespace ndb::cpu {
namespace {

// With fewer, planning a nest costs more than it saves.
constexpr int64_t kFewestElements = 1 << 17;

Dims strides_along(const Dims& axes, const View& view, const Dims& shape) {
  return permuted(broadcast_strides(view.shape, view.strides, shape), axes);
}

Nest::Axes axes_of(const Dims& strides) {
  Nest::Axes set = 0;
  for (int axis = 0; axis < strides.size(); ++axis) set |= strides[axis] != 0 ? axis_bit(axis) : 0;
  return set;
}

}  // namespace

bool run_as_nest(const Chain& chain, const Op* reduction, const View& out) {
  const View& whole = chain.output;
  Dims axes;
  for (const int64_t axis : memory_order(whole.strides)) {
    if (whole.shape[axis] > 1) axes.push_back(axis);
  }
  const auto is_of_floats = [](const Link& link) { return is_float(link.dtype); };
  if (whole.count() < kFewestElements || axes.size() > Nest::kMostAxes ||
      std::ranges::count_if(chain.links, is_of_floats) < 3)
    return false;
  // A nest gathers what is not contiguous more slowly than a chain does.
  const auto has_gaps = [&](const View& input) {
    const int64_t stride = strides_along(axes, input, whole.shape).back();
    return stride != 0 && stride != 1;
  };
  if (has_gaps(whole) || std::ranges::any_of(chain.inputs, has_gaps)) return false;

  Nest nest{permuted(whole.shape, axes), {}};
  std::vector<std::byte*> starts;
  const auto give_array = [&](const View& array) {
    nest.values.back().array = static_cast<int>(starts.size());
    nest.values.back().strides = strides_along(axes, array, whole.shape);
    nest.values.back().axes = axes_of(nest.values.back().strides);
    starts.push_back(array.data);
  };
  for (const View& input : chain.inputs) {
    nest.values.push_back({nullptr, input.dtype});
    give_array(input);
    if (input.count() == 1 && is_float(input.dtype))
      nest.values.back().number =
          size_of(input.dtype) == 4 ? *input.as<float>() : *input.as<double>();
  }
  for (const Link& link : chain.links)
    nest.values.push_back({link.op, link.dtype, nest.all_axes(), 0, link.operands});
  if (reduction != nullptr)
    nest.values.push_back({reduction, out.dtype, 0, 0, {static_cast<int>(nest.values.size()) - 1}});
  give_array(out);
  if (reduction != nullptr) nest.values.back().reduced = nest.all_axes() & ~nest.values.back().axes;

  Backend& backend = cpu_backend();
  if (!backend.takes_nest(nest)) return false;
  backend.prepare_nest(nest)->run(starts.data());
  return true;
}

}  // namespace ndb::cpu

void ndb::host::run(const Chain& chain) {
  if (!cpu::run_as_nest(chain, nullptr, chain.output)) cpu_backend().run(chain);
}
