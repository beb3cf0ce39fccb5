// The elementwise ops run as a nest of their own on a band of rows, whose terms are added up while
// they are in cache. In the pairwise order, row i belongs to lane i mod `lanes`. A piece of rows
// whose number is a power of two thus leaves one row for each lane, and those have the same total.
#include "cpu/column_sums.h"

#include "core/local_buffer.h"
#include "core/small_vector.h"
#include "core/thread_pool.h"
#include "cpu/nest_kernels.h"
#include "cpu/prepared.h"
#include "cpu/reduce.h"
#include "cpu/row_pieces.h"
#include "cpu/tiling.h"
#include "ops/builder.h"

namespace ndb::cpu {
namespace {

// Of each array. Less repeats more set-up; more pushes the terms out of L2.
constexpr int64_t kBandBytes = int64_t{96} << 10;
// A piece has so many rows for each lane. Fewer leave too much to add up at the end.
constexpr int64_t kLeastDepth = 4;
// Smaller arrays stay in cache anyway, and longer rows make too large a piece.
constexpr int64_t kLeastBytes = int64_t{256} << 10;
constexpr int64_t kMostRowBytes = 4096;

constexpr Nest::Axes kRows = axis_bit(0);
constexpr Nest::Axes kColumns = axis_bit(1);

// With all axes but the last as one, if every value allows that.
std::optional<Nest> as_matrix(Nest nest) {
  const int last = nest.shape.size() - 1;
  if (last < 1) return std::nullopt;
  const Nest::Axes outer = axis_bit(last) - 1;
  const Dims rows = nest.shape.first(last);
  for (Nest::Value& value : nest.values) {
    for (Nest::Axes* set : {&value.axes, &value.reduced}) {
      if ((*set & outer) != 0 && (*set & outer) != outer) return std::nullopt;
      *set = (*set & kRows) | (has_axis(*set, last) ? kColumns : 0);
    }
    if (value.array < 0) continue;
    for (int axis = 1; axis < last; ++axis) {
      if (value.strides[axis - 1] != value.strides[axis] * rows[axis]) return std::nullopt;
    }
    value.strides = value.strides.from(last - 1);
  }
  nest.shape = {rows.product(), nest.shape.back()};
  return nest;
}

// A nest, taken apart.
struct Parts {
  // One of the bands' arrays. It is one of the whole nest's, or else holds only a band of terms.
  struct Source {
    int array;
    int64_t row_bytes;
  };
  struct Sum {
    int64_t terms;  // among those that are summed
    int array;      // of the whole nest
  };

  static std::optional<Parts> of(const Nest& given) {
    const std::optional<Nest> nest = as_matrix(given);
    if (!nest) return std::nullopt;
    Parts parts{.band = {nest->shape, {}}, .rows = nest->shape[0], .columns = nest->shape[1]};
    std::vector<int> numbers;  // of the values in a band
    for (Nest::Value value : nest->values) {
      for (int at = 0; at < std::ssize(value.read()); ++at) {
        value.operands[at] = numbers[value.operands[at]];
        if (value.operands[at] < 0) return std::nullopt;
      }
      numbers.push_back(value.reduced == 0 ? static_cast<int>(parts.band.values.size()) : -1);
      if (!(value.reduced == 0 ? parts.add_value(value) : parts.add_sum(value)))
        return std::nullopt;
    }
    return parts.cut() ? std::optional(std::move(parts)) : std::nullopt;
  }

  int64_t lanes() const { return kGroupBytes / size_of(dtype); }
  int64_t row_bytes() const { return columns * size_of(dtype); }

  Nest with_rows(int64_t count) const { return {{count, columns}, band.values}; }

  Nest band;
  int64_t rows;
  int64_t columns;
  std::vector<Source> sources = {};
  std::vector<int> summed = {};  // sources; a mean and a variance both sum the same one
  std::vector<Sum> sums = {};
  DType dtype = DType::float32;  // of the sums
  bool computes = false;
  int64_t depth = 0;
  int64_t band_rows = 0;

 private:
  bool add_value(Nest::Value value) {
    if (value.op != nullptr && value.axes != (kRows | kColumns)) return false;
    computes = computes || value.op != nullptr;
    if (value.array >= 0) {
      sources.push_back({value.array, value.strides[0] * size_of(value.dtype)});
      value.array = static_cast<int>(sources.size()) - 1;
    }
    band.values.push_back(value);
    return true;
  }

  bool add_sum(const Nest::Value& sum) {
    if (sum.op != &build::entry<"sum">() || sum.reduced != kRows || sum.axes != kColumns ||
        sum.array < 0 || (!sums.empty() && sum.dtype != dtype))
      return false;
    dtype = sum.dtype;
    Nest::Value& terms = band.values[sum.operands[0]];
    const Dims dense{columns, 1};
    if (terms.array < 0) {
      terms.array = static_cast<int>(sources.size());
      terms.strides = dense;
      sources.push_back({-1, row_bytes()});
    }
    const int64_t known = std::ranges::find(summed, terms.array) - summed.begin();
    if (known == std::ssize(summed)) summed.push_back(terms.array);
    sums.push_back({known, sum.array});
    return terms.strides == dense;
  }

  bool cut() {
    if (sums.empty() || row_bytes() > kMostRowBytes || rows < kLeastBytes / row_bytes())
      return false;
    for (depth = lanes(); depth > kLeastDepth && depth * lanes() * row_bytes() > kBandBytes;)
      depth /= 2;
    const int64_t piece = depth * lanes();
    band_rows = std::max<int64_t>(kBandBytes / row_bytes() / piece, 1) * piece;
    return !computes || (Tiling::of(with_rows(band_rows)) && Tiling::of(with_rows(last_rows())));
  }

 public:
  // A nest has no axis of length 1, so the last band takes a single row that is left over.
  int64_t bands() const { return divide_up(rows - 1, band_rows); }
  int64_t last_rows() const { return rows - (bands() - 1) * band_rows; }
};

class ColumnSums final : public PreparedKernel {
 public:
  explicit ColumnSums(Parts parts) : parts_(std::move(parts)) {
    if (!parts_.computes) return;
    whole_ = prepare_nest(parts_.with_rows(parts_.band_rows));
    last_ = prepare_nest(parts_.with_rows(parts_.last_rows()));
  }

  void run(std::byte* const* starts) const override {
    const int64_t count = std::ssize(parts_.summed);
    const int64_t lanes = parts_.lanes();
    const int64_t piece = parts_.depth * lanes;
    const int64_t folded_rows = parts_.rows / piece * lanes + std::min(parts_.rows % piece, lanes);
    const Array folded = new_array({parts_.dtype, {count, folded_rows, parts_.columns}});
    parallel_ranges(parts_.bands(), parts_.band_rows * parts_.columns,
                    [&](int64_t begin, int64_t end) { run_bands(starts, folded, begin, end); });

    const int64_t length = kLongestColumns / parts_.depth;
    const int64_t chunks = divide_up(parts_.rows, kLongestColumns);
    const Array totals = new_array({parts_.dtype, {count, chunks, parts_.columns}});
    parallel_ranges(chunks * count, length * parts_.columns, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const auto [chunk, sum] = std::div(task, count);
        reduce_columns(adder_, size_,
                       folded.at(sum * folded.strides[0] + chunk * length * parts_.columns),
                       std::min(length, folded_rows - chunk * length), parts_.columns,
                       parts_.columns, totals.at(sum * totals.strides[0] + chunk * parts_.columns));
      }
    });
    for (const auto [sum, array] : parts_.sums) {
      const View lines =
          totals.laid_out({parts_.columns, chunks}, {1, parts_.columns}, sum * totals.strides[0]);
      reduce_last_axis(Reducer::sum, {lines}, {starts[array], parts_.dtype, {parts_.columns}, {1}});
    }
  }

 private:
  void fold(const std::byte* terms, int64_t rows, std::byte* to) const {
    const int64_t lanes = parts_.lanes();
    const int64_t piece = parts_.depth * lanes;
    for (; rows > 0; rows -= piece) {
      fold_piece(adder_, size_, terms, std::min(rows, piece), parts_.columns, to);
      terms += piece * parts_.row_bytes();
      to += lanes * parts_.row_bytes();
    }
  }

  void run_bands(std::byte* const* starts, const View& folded, int64_t begin, int64_t end) const {
    const int64_t each = round_up((parts_.band_rows + 1) * parts_.row_bytes(), kAlignment);
    LocalBuffer room(each * std::ranges::count(parts_.sources, -1, &Parts::Source::array));
    SmallVector<std::byte*, 32> data(parts_.sources.size());
    for (int64_t band = begin; band < end; ++band) {
      const int64_t row = band * parts_.band_rows;
      const bool is_last = band + 1 == parts_.bands();
      std::byte* spare = room.data();
      for (size_t at = 0; const auto& [array, row_bytes] : parts_.sources)
        data[at++] =
            array < 0 ? std::exchange(spare, spare + each) : starts[array] + row * row_bytes;
      if (parts_.computes) (is_last ? last_ : whole_)->run(data.data());
      for (int64_t sum = 0; sum < folded.shape[0]; ++sum) {
        fold(data[parts_.summed[sum]], is_last ? parts_.last_rows() : parts_.band_rows,
             folded.at(sum * folded.strides[0] + row / parts_.depth * parts_.columns));
      }
    }
  }

  Parts parts_;
  int64_t size_ = size_of(parts_.dtype);
  const ReduceKernels& adder_ = kernels_for(Reducer::sum, parts_.dtype);
  std::unique_ptr<PreparedKernel> whole_;  // the ops of a band
  std::unique_ptr<PreparedKernel> last_;
};

}  // namespace

bool sums_columns(const Nest& nest) { return Parts::of(nest).has_value(); }

std::unique_ptr<PreparedKernel> prepare_column_sums(const Nest& nest) {
  return std::make_unique<ColumnSums>(Parts::of(nest).value());
}

}  // namespace ndb::cpu
