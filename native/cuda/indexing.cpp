// Gathers and scatters. Indices first become checked offsets.
#include "cuda/drivers.h"
#include "ops/builder.h"

namespace ndb::cuda {
namespace {

// The offsets in `array` that the indices name, which are for the axes from `first` on.
Array locate(Gpu& gpu, const View& array, int first, std::span<const View> indices) {
  Dims shape;
  for (const View& index : indices) shape = broadcast_shapes(shape, index.shape);
  Array offsets = gpu.new_array(DType::int64, shape);
  int axis = first;
  for (const View& index : indices) {
    const Held dense = row_major(index.broadcast(shape));
    gpu.submit(LocateJob{dense.as<int64_t>(), offsets.as<int64_t>(), offsets.count(),
                         index.dtype == DType::uint64, axis > first, axis, array.shape[axis],
                         array.strides[axis], gpu.fault()});
    ++axis;
  }
  return offsets;
}

// `dims`, with `count` entries from `first` on replaced by `others`.
Dims spliced(const Dims& dims, int first, int count, const Dims& others) {
  Dims whole = dims.first(first);
  for (const Dims& part : {others, dims.from(first + count)}) {
    for (const int64_t value : part) whole.push_back(value);
  }
  return whole;
}

// An array's axes as (outer, chosen, inner), where the chosen are those of `choices`.
struct Selected {
  View indexed;
  View choices;

  Selected(const View& array, int first, int count, const View& offsets) {
    const Dims shape = spliced(array.shape, first, count, offsets.shape);
    indexed = array.laid_out(shape,
                             spliced(array.strides, first, count, Dims::filled(offsets.rank(), 0)));
    choices = offsets.laid_out(
        shape, spliced(Dims::filled(array.rank(), 0), first, count, offsets.strides));
  }
};

int first_axis(const Call& call) {
  return normalize_axis(call.attributes.number("axis"), call.inputs[0].rank());
}

}  // namespace

void take(Gpu& gpu, const View& indexed, const View& offsets, const View& out, const Fault* fault) {
  for_each_grid(std::array{indexed, offsets}, out,
                [&](const Grid& grid, std::span<const Strided> arrays) {
                  gpu.submit(GatherJob{{grid, arrays[0], arrays[1], arrays[2], out.dtype, fault}});
                });
}

void gather(Gpu& gpu, const Call& call) {
  const View& source = call.inputs[0];
  const std::span<const View> indices = call.inputs.subspan(1);
  const Array offsets = locate(gpu, source, first_axis(call), indices);
  const Selected selected(source, first_axis(call), static_cast<int>(indices.size()), offsets);
  take(gpu, selected.indexed, selected.choices, call.output, gpu.fault());
}

void take_along(Gpu& gpu, const Call& call) {
  const View& source = call.inputs[0];
  const Array offsets = locate(gpu, source, first_axis(call), call.inputs.subspan(1));
  take(gpu, source.narrowed(first_axis(call), 0, 1), offsets, call.output, gpu.fault());
}

void scatter(Gpu& gpu, const Call& call) {
  const View& out = call.output;
  const int first = first_axis(call);
  const int count = static_cast<int>(call.inputs.size()) - 2;
  const Array offsets = locate(gpu, out, first, call.inputs.subspan(2));
  if (call.inputs[0].data != out.data) copy_elements(call.inputs[0], out);
  const int64_t choices = offsets.count();
  if (choices == 0) return;

  // Offsets that lie this close together differ in these bits, whatever their signs.
  uint64_t reach = 0;
  for (int axis = first; axis < first + count; ++axis)
    reach += (out.shape[axis] - 1) * std::abs(out.strides[axis]);
  const Sorted sorted = sort_pairs(gpu, offsets, counting(gpu, choices), std::bit_width(reach));

  const Selected selected(out, first, count, sorted.keys);
  const Held values =
      reshaped(call.inputs[1].broadcast(spliced(out.shape, first, count, offsets.shape)),
               selected.indexed.shape);
  View origin = values;
  origin.strides[first] = 0;
  const Dims& shape = origin.shape;
  for_each_grid(
      std::array{selected.indexed, selected.choices, origin},
      origin.laid_out(shape, row_major_strides(shape)),
      [&](const Grid& grid, std::span<const Strided> arrays) {
        gpu.submit(ScatterJob{{grid, arrays[0], arrays[1], arrays[2], out.dtype, gpu.fault()},
                              merge_of(call.attributes),
                              choices,
                              sorted.keys.as<int64_t>(),
                              sorted.values.as<int64_t>(),
                              values.strides[first]});
      });
}

// The n-th true element is where the running count first exceeds n.
void find(Gpu& gpu, const Call& call) {
  const Held mask = reshaped(call.inputs[0], {call.inputs[0].count()});
  if (mask.count() == 0) return clear(call.output);
  const Array counts = build::op<"cumulative_sum">({copy_of(mask, DType::int64)}, {{"axis", 0}});
  const Array wanted = counting(gpu, call.output.count());
  // A search that finds nothing gives the length, which becomes 0.
  const Array places = build::op<"searchsorted">({counts, wanted}, {{"right", 1}});
  copy_elements(build::op<"remainder">({places, Argument(Scalar(mask.count()))}), call.output);
}

}  // namespace ndb::cuda
