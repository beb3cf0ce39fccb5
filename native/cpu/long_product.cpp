// Blocks of terms are the outer loop, and the results stay in cache. Threads share out the results
// if there are enough. Otherwise they share out the blocks, whose sums are then added in order.
#include "cpu/long_product.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "ops/builder.h"

namespace ndb::cpu {
namespace {

// The results of one task. More leave L2; fewer reread the operands more often.
constexpr int64_t kMostCellRows = 384;
constexpr int64_t kCellRowBytes = 1024;
// A thread with fewer rows to itself waits on the right matrix, which all threads then read whole.
constexpr int64_t kFewestCellRows = 96;
// Fewer rows do not repay packing a block that can be read in place.
constexpr int64_t kFewestPackingRows = 32;
// The processor itself fetches ahead terms that lie no more bytes apart.
constexpr int64_t kFetchedStep = 128;
// Of the blocks' sums that each thread stores before they are added up.
constexpr int64_t kWaveBytes = int64_t{256} << 10;

class LongProduct {
 public:
  LongProduct(const Product& product, const Destination& destination, bool by_lanes)
      : product_(product),
        destination_(destination),
        by_lanes_(by_lanes),
        size_(size_of(product.dtype)),
        rows_(product.row_shape.product()),
        panels_(product.dtype, product.columns),
        blocks_(product),
        strips_(product.batch_shape.product() * panels_.count()),
        stride_(round_up(product.batch_shape.product() * product.columns, panels_.lanes)),
        across_(by_lanes ? 1 : divide_up(strips_ * panels_.stride_of(0) * size_, kCellRowBytes)),
        down_(divide_up(rows_, kMostCellRows)) {
    for (int64_t row = 0; row < rows_; ++row)
      row_offsets_.push_back(offset_at(row, product.row_shape, product.row_strides));
  }

  void run() {
    const int64_t threads = thread_count();
    while (across_ * down_ % threads != 0 && across_ * down_ < 4 * threads &&
           rows_ / (down_ + 1) >= kFewestCellRows)
      ++down_;
    const int64_t cells = across_ * down_;
    if (cells % threads != 0 && cells < 4 * threads && blocks_.count() > 2) return share_blocks();
    const Array totals = new_array({product_.dtype, {rows_, stride_}});
    parallel_ranges(cells, work_of_block() * blocks_.count(), [&](int64_t begin, int64_t end) {
      for (int64_t cell = begin; cell < end; ++cell) {
        for (int64_t block = 0; block < blocks_.count(); ++block)
          run_block(cell, block, totals.data, /*adds=*/block > 0);
      }
    });
  }

 private:
  int64_t work_of_block() const {
    return std::max<int64_t>(rows_ / down_, 8) * kBlockTerms * stride_ / across_ / panels_.lanes;
  }

  void share_blocks() const {
    const int64_t cells = across_ * down_;
    const int64_t count = rows_ * stride_;
    const int64_t last = blocks_.count() - 1;
    const int64_t wave = std::min(thread_count() * divide_up(kWaveBytes, count * size_), last);
    const Array sums = new_array({product_.dtype, {wave + 1, count}});
    // No kernel writes the lanes past a row's end.
    if (stride_ != product_.batch_shape.product() * product_.columns) clear(sums);
    const MapKernel add =
        kernels().formulas[build::entry<"add">().formula].by_dtype[index_of(product_.dtype)];
    for (int64_t first = 0; first < last; first += wave) {
      const int64_t blocks = std::min(wave, last - first);
      const int64_t slot = first > 0 ? 1 : 0;  // the first holds the totals
      parallel_ranges(blocks * cells, work_of_block(), [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t block = task / cells;
          run_block(task % cells, first + block, sums.at((slot + block) * count), /*adds=*/false);
        }
      });
      parallel_ranges(rows_, blocks * stride_, [&](int64_t begin, int64_t end) {
        std::byte* totals = sums.at(begin * stride_);
        for (int64_t next = 1; next < slot + blocks; ++next) {
          const Stream both[] = {{totals, false}, {totals + next * count * size_, false}};
          add(both, totals, (end - begin) * stride_);
        }
      });
    }
    parallel_ranges(cells, work_of_block(), [&](int64_t begin, int64_t end) {
      for (int64_t cell = begin; cell < end; ++cell) run_block(cell, last, sums.data, true);
    });
  }

  // A tile reads whole vectors, which may run on into the next rows but not past the last.
  Rows readable(Grid block, int64_t first_term, int64_t terms, int64_t rows, int64_t panel) const {
    const int64_t stride = panels_.stride_of(panel);
    const int64_t spare = (product_.terms - first_term - terms) * block.row_stride;
    const bool may_stay = block.column_stride == 1 &&
                          stride - panels_.columns_in(panel) <= std::max<int64_t>(spare, 0);
    if (may_stay && (rows < kFewestPackingRows || block.row_stride <= panels_.width))
      return {block.data, block.row_stride};
    const Rows packed{thread_scratch(kBlockTerms * panels_.width * size_), stride};
    pack_block(block, size_, terms, panels_.columns_in(panel), packed);
    return packed;
  }

  // The strips' tiles fetch between them the next block's terms, as far as the last row reads.
  void prefetch_left(Tile& tile, int64_t rows, int64_t strip, int64_t strips) const {
    const int64_t tiles = divide_up(rows, kTileRows);
    const int64_t step = divide_up(product_.term_step * size_, strips * tiles);
    if (step > kAlignment) return;
    const int64_t next = tile.row_offsets[rows - 1] + tile.segments[tile.segment_count].offset;
    tile.prefetch = tile.left + next * size_ + strip * tiles * kBlockTerms * step;
    tile.prefetch_step = step;
  }

  // The last block's sums go to the destination, and the others' to `totals`.
  void run_block(int64_t cell, int64_t block, std::byte* totals, bool adds) const {
    const int64_t row = share_start(rows_, down_, cell % down_);
    const int64_t rows = share_start(rows_, down_, cell % down_ + 1) - row;
    const auto [first_segment, first_term] = blocks_.starts[block];
    const int64_t terms = blocks_.starts[block + 1].term - first_term;
    const FloatKernels& own = kernels().of(product_.dtype);
    const int64_t begin = share_start(strips_, across_, cell / down_);
    const int64_t end = share_start(strips_, across_, cell / down_ + 1);
    for (int64_t strip = begin; strip < end; ++strip) {
      const auto [batch, panel] = std::div(strip, panels_.count());
      const int64_t column = batch * product_.columns + panel * panels_.width;
      const int64_t columns = panels_.columns_in(panel);
      const Rows sums{totals + (row * stride_ + column) * size_, stride_};
      Grid right = product_.right;
      right.data +=
          size_ * (offset_at(batch, product_.batch_shape, product_.right_batch_strides) +
                   first_term * right.row_stride + panel * panels_.width * right.column_stride);
      const int64_t left =
          by_lanes_ ? column : offset_at(batch, product_.batch_shape, product_.left_batch_strides);
      Tile tile{.left = product_.left + left * size_,
                .row_offsets = row_offsets_.data() + row,
                .segments = blocks_.segments.data() + first_segment,
                .segment_count = blocks_.starts[block + 1].segment - first_segment,
                .right = by_lanes_ ? Rows{right.data, right.row_stride}
                                   : readable(right, first_term, terms, rows, panel),
                .finish = block + 1 == blocks_.count()
                              ? destination_.finish_at(row, column, columns, adds ? &sums : nullptr)
                              : Finish{{sums}, adds ? 1 : 0, {}, sums, columns},
                .term_step = product_.term_step};
      if (by_lanes_) {
        own.product_by_lanes(tile, rows);
        continue;
      }
      prefetch_next(panels_, tile, rows, tile.right.data == right.data ? terms : 0);
      if (product_.term_step * size_ > kFetchedStep && block + 1 < blocks_.count())
        prefetch_left(tile, rows, strip - begin, end - begin);
      run_tiles(own.product, panels_, tile, rows);
    }
  }

  const Product& product_;
  const Destination& destination_;
  bool by_lanes_;
  int64_t size_;
  int64_t rows_;
  Panels panels_;
  Blocks blocks_;
  int64_t strips_;  // the panels of the whole batch
  int64_t stride_;  // of the totals
  int64_t across_;  // cells of results
  int64_t down_;
  SmallVector<int64_t, 64> row_offsets_;
};

}  // namespace

void multiply_long(const Product& product, const Destination& destination) {
  LongProduct(product, destination, /*by_lanes=*/false).run();
}

void multiply_long_by_lanes(const Product& product, const Destination& destination) {
  LongProduct(product, destination, /*by_lanes=*/true).run();
}

}  // namespace ndb::cpu
