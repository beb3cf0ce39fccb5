// Sorting, searching and box suppression.
#include "cuda/expression.h"

namespace ndb::cuda {
namespace {

// For each row of a row-major array, the flat positions of its elements in order. All rows are
// sorted as one, and then stably by row, which suits many short rows as well as one long one.
Array sorted_positions(Gpu& gpu, const View& rows, bool descending) {
  const int64_t count = rows.count();
  const Array keys = gpu.new_array(DType::int64, {count});
  gpu.submit(KeysJob{rows.data, keys.as<uint64_t>(), count, rows.dtype, descending});
  const int bits = 8 * static_cast<int>(size_of(rows.dtype));
  Array positions = sort_pairs(gpu, keys, counting(gpu, count), bits).values;
  if (const uint64_t last_row = count / rows.shape.back() - 1; last_row > 0) {
    const std::array<Argument, 2> operands{positions, Argument(Scalar(rows.shape.back()))};
    run_op_into(op_named("floor_divide"), {}, operands, keys);
    positions = sort_pairs(gpu, keys, positions, std::bit_width(last_row)).values;
  }
  return positions.viewed(positions.laid_out(rows.shape, row_major_strides(rows.shape)));
}

void write_places_in_row(Gpu& gpu, const View& positions, int64_t length, const View& out) {
  Expression chain;
  chain.apply("remainder", DType::int64,
              {chain.input(positions), chain.number(length, DType::int64)});
  chain.write_to(gpu, out);
}

}  // namespace

Sorted sort_pairs(Gpu& gpu, const View& keys, const View& values, int bits) {
  const int64_t count = keys.count();
  Sorted sorted{gpu.new_array(DType::int64, {count}), gpu.new_array(DType::int64, {count})};
  size_t bytes = 0;
  SortJob job{keys.as<uint64_t>(),
              values.as<int64_t>(),
              sorted.keys.as<uint64_t>(),
              sorted.values.as<int64_t>(),
              count,
              std::max(bits, 1),
              nullptr,
              &bytes};
  gpu.submit(job);
  const std::shared_ptr<Buffer> scratch = gpu.allocate(static_cast<int64_t>(bytes));
  job.scratch = scratch->data();
  gpu.submit(job);
  return sorted;
}

void sort(Gpu& gpu, const Call& call, bool gives_positions) {
  const int axis = normalize_axis(call.attributes.number("axis"), call.output.rank());
  const Held rows = row_major(call.inputs[0].with_axis_last(axis));
  const View out = call.output.with_axis_last(axis);
  const Array positions = sorted_positions(gpu, rows, call.attributes.flag("descending"));
  const View kept = positions.narrowed(out.rank() - 1, 0, out.shape.back());
  if (gives_positions) return write_places_in_row(gpu, kept, rows.shape.back(), out);
  take(gpu, rows.laid_out({}, {}), kept, out);
  for (const View& places : call.more_outputs)
    write_places_in_row(gpu, kept, rows.shape.back(), places.with_axis_last(axis));
}

void search_sorted(Gpu& gpu, const Call& call) {
  const Held sorted = row_major(call.inputs[0]);
  const Held sought = row_major(call.inputs[1]);
  gpu.submit(SearchJob{sorted.data, sought.data, call.output.as<int64_t>(), sorted.count(),
                       sought.count(), sorted.dtype, call.attributes.flag("right")});
}

void suppress(Gpu& gpu, const Call& call) {
  const Held scores = row_major(call.inputs[1]);
  if (scores.count() == 0) return fill(call.output, -1);
  const int64_t boxes = scores.shape.back();
  Dims corner_shape = scores.shape;
  corner_shape.push_back(4);
  const Held corners = row_major(call.inputs[0].broadcast(corner_shape));
  const Held classes =
      call.inputs.size() == 4 ? row_major(call.inputs[3].broadcast(scores.shape)) : Held(View{});
  const Array order = sorted_positions(gpu, scores, true);
  write_places_in_row(gpu, order, boxes, order);
  const Array hidden = gpu.new_array(DType::uint8, scores.shape);
  gpu.submit(SuppressJob{corners.data, scores.data, order.as<int64_t>(), classes.as<int64_t>(),
                         parameter_of(call.inputs[2]), hidden.as<uint8_t>(),
                         call.output.as<int64_t>(), scores.count() / boxes, boxes,
                         call.output.shape.back(), scores.dtype});
}

}  // namespace ndb::cuda
