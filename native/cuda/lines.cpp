// Ops along an axis. A long line is cut into pieces, and then the pieces' totals are a line too.
#include "cuda/expression.h"

namespace ndb::cuda {
namespace {

// Terms for one thread. More make its sums less accurate; fewer take more launches.
constexpr int64_t kPieceForThread = 64;
constexpr int64_t kPieceForWarp = 32 * kWarp;

View first_of_each_line(View view) {
  view.shape.pop_back();
  view.strides.pop_back();
  return view;
}

// The line is each view's last axis. `visit` also gets the strides of `extra`.
template <class Visit>
void for_each_lines(const View& in, const View& out, const View& extra, const Visit& visit) {
  const std::array starts{first_of_each_line(out), first_of_each_line(extra)};
  for_each_grid(starts, first_of_each_line(in),
                [&](const Grid& grid, std::span<const Strided> arrays) {
                  visit(Lines{grid, arrays[2], arrays[0], in.shape.back(), in.strides.back(),
                              out.strides.back(), in.dtype, out.dtype},
                        arrays[1]);
                });
}

// A warp reads along a line. Lone threads read across lines, if those are the neighbours in memory.
class Cut {
 public:
  Cut(const View& in, Merge merge) : merge_(merge), shape_(in.shape) {
    const int64_t length = in.shape.back();
    along_ = length >= kWarp && (std::abs(in.strides.back()) == 1 || in.count() / length < kWarp);
    shape_.back() = divide_up(length, piece_length());
  }

  bool is_whole() const { return shape_.back() == 1; }

  Pieces of(const Lines& lines) const {
    return {lines,
            merge_,
            along_ ? kWarp : 1,
            piece_length(),
            Divisor(shape_.back()),
            Divisor(lines.grid.count)};
  }

  // Laid out so that it can be read in the same way.
  Array new_totals(Gpu& gpu, DType dtype) const {
    Dims order = axes_in_order(shape_.size());
    if (!along_) std::rotate(order.begin(), order.end() - 1, order.end());
    return new_array({dtype, shape_}, dense_strides(shape_, order), gpu.device());
  }

  void write_totals(Gpu& gpu, const View& in, const View& totals) const {
    for_each_lines(in, totals, totals,
                   [&](const Lines& lines, const Strided&) { gpu.submit(ReduceJob{of(lines)}); });
  }

 private:
  int64_t piece_length() const { return along_ ? kPieceForWarp : kPieceForThread; }

  Merge merge_;
  Dims shape_;
  bool along_;
};

// The last axis of `out` has length 1.
void reduce_lines(Gpu& gpu, Merge merge, const View& in, const View& out) {
  const Cut cut(in, merge);
  if (cut.is_whole()) return cut.write_totals(gpu, in, out);
  const Array totals = cut.new_totals(gpu, out.dtype);
  cut.write_totals(gpu, in, totals);
  reduce_lines(gpu, merge, totals, out);
}

// `out` may be `in`.
void scan_lines(Gpu& gpu, Merge merge, const View& in, const View& out) {
  const Cut cut(in, merge);
  Held carries(out);  // which a line of one piece never reads
  if (!cut.is_whole()) {
    carries = Held(cut.new_totals(gpu, out.dtype));
    cut.write_totals(gpu, in, carries);
    scan_lines(gpu, merge, carries, carries);
  }
  for_each_lines(in, out, carries, [&](const Lines& lines, const Strided& starts) {
    gpu.submit(ScanJob{cut.of(lines), starts, carries.strides.back()});
  });
}

int axis_of(const Call& call) {
  return normalize_axis(call.attributes.number("axis"), call.inputs[0].rank());
}

}  // namespace

void reduce(Gpu& gpu, const Call& call, Merge merge) {
  const View& in = call.inputs[0];
  if (in.count() == 0) return fill(call.output, merge == Merge::multiply ? 1 : 0);

  // The reduced axes follow memory, so that this seldom takes a copy.
  const Dims axes = normalize_axes(call.attributes.list("axes"), in.rank());
  const Held lines = lines_along(in, axes, memory_order(in.strides));
  Dims shape = lines.shape;
  shape.back() = 1;
  reduce_lines(gpu, merge, lines, call.output.laid_out(shape, row_major_strides(shape)));
}

void scan(Gpu& gpu, const Call& call, Merge merge) {
  scan_lines(gpu, merge, call.inputs[0].with_axis_last(axis_of(call)),
             call.output.with_axis_last(axis_of(call)));
}

void softmax(Gpu& gpu, const Call& call, bool logarithm) {
  const View out = call.output.with_axis_last(axis_of(call));
  for_each_lines(
      call.inputs[0].with_axis_last(axis_of(call)), out, out,
      [&](const Lines& lines, const Strided&) { gpu.submit(SoftmaxJob{lines, logarithm}); });
}

void layer_norm(Gpu& gpu, const Call& call) {
  for_each_lines(call.inputs[0], call.output, call.output, [&](const Lines& lines, const Strided&) {
    gpu.submit(LayerNormJob{lines, parameter_of(call.inputs[1]), parameter_of(call.inputs[2]),
                            parameter_of(call.inputs[3])});
  });
}

// The least position that holds the extreme value. A NaN anywhere makes that value NaN.
void find_extreme(Gpu& gpu, const Call& call, Merge merge) {
  const View in = call.inputs[0].with_axis_last(axis_of(call));
  const Dims shape = in.narrowed(in.rank() - 1, 0, 1).shape;
  const Array extremes = gpu.new_array(in.dtype, shape);
  reduce_lines(gpu, merge, in, extremes);

  const Array positions = counting(gpu, in.shape.back());
  const Array found = new_array({DType::int64, in.shape},
                                dense_strides(in.shape, memory_order(in.strides)), in.device);
  Expression chain;
  const auto x = chain.input(in);
  const auto holds = chain.apply("logical_or", DType::boolean,
                                 {chain.apply("equal", DType::boolean, {x, chain.input(extremes)}),
                                  chain.apply("not_equal", DType::boolean, {x, x})});
  chain.apply("where", DType::int64,
              {holds, chain.input(positions), chain.number(in.shape.back() - 1, DType::int64)});
  chain.write_to(gpu, found);
  reduce_lines(gpu, Merge::minimum, found, call.output.laid_out(shape, row_major_strides(shape)));
}

}  // namespace ndb::cuda
