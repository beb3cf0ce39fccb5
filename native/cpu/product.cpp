#include "cpu/product.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"

namespace ndb::cpu {
namespace {

// What one task may keep in L2 of the matrix that it reuses. Lower rereads the other matrix more
// often; higher evicts on processors with 512 KiB.
constexpr int64_t kCachedBytes = int64_t{384} << 10;
constexpr int64_t kFewestChunkRows = int64_t{8} * kTileRows;
constexpr int64_t kMostChunkRows = int64_t{64} * kTileRows;

// Multiply-adds in a task. Lower repeats more set-up; higher leaves a thread idle at the end.
constexpr int64_t kTaskProducts = int64_t{1} << 18;

// Multiply-adds of vectors that repay sharing a product among threads.
constexpr int64_t kSharedVectors = 32 << 10;

// An unpacked matrix this small stays in L1 whatever its strides.
constexpr int64_t kSmallMatrixBytes = int64_t{32} << 10;

class Multiplication {
 public:
  Multiplication(const Product& product, const Destination& destination)
      : product_(product),
        destination_(destination),
        size_(size_of(product.dtype)),
        rows_(product.row_shape.product()),
        panels_(product.dtype, product.columns),
        blocks_(product),
        tiles_(kernels().of(product.dtype).product),
        packed_(product.packed ? product.right.data : nullptr) {
    split_work();
    const bool small = product.right.column_stride == 1 && right_bytes() <= kSmallMatrixBytes;
    in_place_ = small || (product.right.column_stride == 1 && rows_ <= kTileRows);
    // A matrix that only one chunk of rows meets is packed block by block, just before its use.
    if (packed_ == nullptr && chunks_ > 1 && !small) pack_all();
    streams_left_ = right_bytes() <= kCachedBytes && product_.row_strides.back() > 0 &&
                    product_.row_strides.back() <= 2 * product_.terms;
  }

  void run() const {
    const int64_t tasks = product_.batch_shape.product() * chunks_ * panel_groups_;
    const int64_t products = work_of(rows_, round_up(product_.columns, panels_.lanes));
    const bool is_brief =
        products < kSharedVectors * panels_.lanes / product_.batch_shape.product();
    const int64_t together =
        is_brief ? tasks : std::max<int64_t>(kTaskProducts * chunks_ * panel_groups_ / products, 1);
    parallel_for(divide_up(tasks, together), [&](int64_t group) {
      for (int64_t task = group * together; task < std::min(tasks, (group + 1) * together); ++task)
        run_task(task);
    });
  }

 private:
  int64_t right_bytes() const { return panels_.packed_size(product_.terms) * size_; }

  // In multiply-adds at full speed. A few rows wait on their weights, and a few terms on their
  // stores.
  int64_t work_of(int64_t rows, int64_t columns) const {
    return std::max<int64_t>(rows, 12) * (product_.terms + 16) * columns;
  }

  // With weights that stay in cache, short chunks finish whole rows of the output at a time,
  // though with very few weights they must be longer to repay their set-up.
  // Otherwise the chunk is what stays, and the weights stream past it.
  void split_work() {
    const int64_t row_products = (product_.terms + 16) * panels_.packed_size(1);
    int64_t chunk_rows = std::clamp(kTaskProducts / row_products, kFewestChunkRows, kMostChunkRows);
    if (right_bytes() > kCachedBytes) {
      const int64_t row_step =
          rows_ > 1 && product_.row_shape.size() > 1 ? std::abs(product_.row_strides.back()) : 0;
      const int64_t row_terms =
          row_step > 0 ? std::min(product_.terms, 2 * row_step) : product_.terms;
      chunk_rows = std::clamp(kCachedBytes / (row_terms * size_), kFewestChunkRows, kMostChunkRows);
    }
    chunks_ = divide_up(rows_, chunk_rows + chunk_rows / 8);
    // A few panels, the last of them narrow, would not share out evenly.
    const int64_t threads = thread_count();
    if (product_.packed && panels_.count() < 2 * threads && rows_ >= 2 * kTileRows * threads)
      chunks_ = round_up(chunks_, threads);
    const int64_t panel_products = work_of(divide_up(rows_, chunks_), panels_.width);
    panels_per_task_ = divide_up(kTaskProducts, panel_products);
    panel_groups_ = divide_up(panels_.count(), panels_per_task_);
  }

  void pack_all() {
    View matrices{product_.right.data, product_.dtype, product_.batch_shape,
                  product_.right_batch_strides};
    matrices.shape.push_back(product_.terms);
    matrices.strides.push_back(product_.right.row_stride);
    matrices.shape.push_back(product_.columns);
    matrices.strides.push_back(product_.right.column_stride);
    const Array packed = pack_panels(
        reshaped(matrices, {product_.batch_shape.product(), product_.terms, product_.columns}));
    packed_ = packed.data;
    packed_buffer_ = packed.buffer;
  }

  struct Chunk {
    int64_t batch;
    int64_t first_row;
    int64_t rows;
    const int64_t* row_offsets;
    std::byte* partial_sums;
    std::byte* block_buffer;
  };

  // Many chunks begin on whole tiles, so that only the last has short ones. A few must be equal.
  int64_t first_row_of(int64_t chunk) const {
    if (chunks_ <= 4) return share_start(rows_, chunks_, chunk);
    return std::min(rows_, share_start(divide_up(rows_, kTileRows), chunks_, chunk) * kTileRows);
  }

  void run_task(int64_t task) const {
    constexpr int64_t kRoomForRows = 2 * kMostChunkRows;
    const int64_t panel_bytes = panels_.width * size_;
    std::byte* scratch =
        thread_scratch(kRoomForRows * (8 + panel_bytes) + kBlockTerms * panel_bytes);
    auto* row_offsets = reinterpret_cast<int64_t*>(scratch);
    const int64_t number = task / panel_groups_ % chunks_;
    const Chunk chunk{task / panel_groups_ / chunks_,
                      first_row_of(number),
                      first_row_of(number + 1) - first_row_of(number),
                      row_offsets,
                      scratch + kRoomForRows * 8,
                      scratch + kRoomForRows * (8 + panel_bytes)};
    product_.find_row_offsets(chunk.first_row, chunk.rows, row_offsets);

    const int64_t first = task % panel_groups_ * panels_per_task_;
    const int64_t end = std::min(first + panels_per_task_, panels_.count());
    for (int64_t panel = first; panel < end; ++panel) {
      for (int64_t block = 0; block < blocks_.count(); ++block) run_block(chunk, panel, block);
    }
    destination_.complete(row_of(chunk), column_of(chunk, first), chunk.rows,
                          std::min(end * panels_.width, product_.columns) - first * panels_.width);
  }

  // In the destination.
  int64_t row_of(const Chunk& chunk) const {
    return chunk.first_row + (product_.side_by_side ? 0 : chunk.batch * rows_);
  }
  int64_t column_of(const Chunk& chunk, int64_t panel) const {
    return panel * panels_.width + (product_.side_by_side ? chunk.batch * product_.columns : 0);
  }

  Rows right_block(const Chunk& chunk, int64_t panel, int64_t first_term, int64_t terms) const {
    const int64_t stride = panels_.stride_of(panel);
    if (packed_ != nullptr) {
      const int64_t offset = chunk.batch * panels_.packed_size(product_.terms) +
                             panel * panels_.width * product_.terms + first_term * stride;
      return {packed_ + offset * size_, stride};
    }
    Grid block = product_.right;
    block.data +=
        size_ * (offset_at(chunk.batch, product_.batch_shape, product_.right_batch_strides) +
                 first_term * block.row_stride + panel * panels_.width * block.column_stride);
    if (in_place_ && panels_.columns_in(panel) == stride) return {block.data, block.row_stride};
    pack_block(block, size_, terms, panels_.columns_in(panel), {chunk.block_buffer, stride});
    return {chunk.block_buffer, stride};
  }

  Finish finish_of(const Chunk& chunk, int64_t panel, int64_t block) const {
    return destination_.finish_block(
        row_of(chunk), column_of(chunk, panel), panels_.columns_in(panel), block * kBlockTerms,
        blocks_.count() * kBlockTerms, {chunk.partial_sums, panels_.stride_of(panel)});
  }

  // With the weights in cache, a chunk's tiles fetch between them the next chunk's rows instead.
  void prefetch_left(const Chunk& chunk, int64_t panel, int64_t block, Tile& tile) const {
    const int64_t tiles = divide_up(chunk.rows, kTileRows);
    const int64_t bytes = chunk.rows * product_.row_strides.back() * size_;
    tile.prefetch_step = divide_up(bytes, panels_.count() * product_.terms * tiles);
    const int64_t done = (panel * product_.terms + block * kBlockTerms) * tiles;
    const int64_t next =
        offset_at(chunk.first_row + chunk.rows - 1, product_.row_shape, product_.row_strides) +
        product_.segments.back().offset;
    tile.prefetch = tile.left + next * size_ + done * tile.prefetch_step;
  }

  void run_block(const Chunk& chunk, int64_t panel, int64_t block) const {
    const auto [first_segment, first_term] = blocks_.starts[block];
    const int64_t terms = blocks_.starts[block + 1].term - first_term;
    const int64_t left_offset =
        offset_at(chunk.batch, product_.batch_shape, product_.left_batch_strides);
    Tile tile{.left = product_.left + left_offset * size_,
              .row_offsets = chunk.row_offsets,
              .segments = blocks_.segments.data() + first_segment,
              .segment_count = blocks_.starts[block + 1].segment - first_segment,
              .right = right_block(chunk, panel, first_term, terms),
              .finish = finish_of(chunk, panel, block),
              .term_step = product_.term_step};
    prefetch_next(panels_, tile, chunk.rows, packed_ != nullptr ? terms : 0);
    if (streams_left_ && chunk.first_row > 0) prefetch_left(chunk, panel, block, tile);
    run_tiles(tiles_, panels_, tile, chunk.rows);
  }

  const Product& product_;
  const Destination& destination_;
  int64_t size_;
  int64_t rows_;
  Panels panels_;
  Blocks blocks_;
  const TileKernels<Tile>& tiles_;
  std::byte* packed_;
  std::shared_ptr<Buffer> packed_buffer_;
  bool in_place_ = false;
  bool streams_left_ = false;
  int64_t chunks_ = 0;
  int64_t panels_per_task_ = 0;
  int64_t panel_groups_ = 0;
};

}  // namespace

void Product::find_row_offsets(int64_t first, int64_t count, int64_t* offsets) const {
  if (listed_rows != nullptr) return void(std::copy_n(listed_rows + first, count, offsets));
  const int64_t line = row_shape.back();
  const int64_t step = row_strides.back();
  for (int64_t done = 0; done < count;) {
    int64_t offset = offset_at(first + done, row_shape, row_strides);
    const int64_t end = std::min(count, done + line - (first + done) % line);
    for (; done < end; ++done, offset += step) offsets[done] = offset;
  }
}

// Packing would read the matrix once only to have it read again.
void multiply_vector(const VectorKernels& own, const View& vector, Grid matrix, int64_t results,
                     const Destination& destination) {
  const bool by_terms = matrix.column_stride == 1;
  const int64_t size = size_of(vector.dtype);
  const int64_t terms = vector.count();
  const VectorProduct kernel = by_terms ? own.by_terms : own.by_results;
  const int64_t stride = by_terms ? matrix.row_stride : matrix.column_stride;
  if (results <= kFewResults) {
    return kernel(vector.data, terms, {matrix.data, stride}, thread_scratch(kVectorScratchBytes),
                  destination.finish_at(0, 0, results));
  }
  // Long rows keep the reads sequential, but the sums of a few terms should stay in L1.
  const int64_t widest = std::clamp<int64_t>(terms / 8 * 64, 256, kWidestVectorProduct);
  const int64_t share = round_up(divide_up(results, thread_count()), 64);
  const int64_t width = by_terms ? std::min(share, widest) : 64;
  parallel_ranges(divide_up(results, width), width * terms, [&](int64_t begin, int64_t end) {
    std::byte* scratch = thread_scratch(kVectorScratchBytes);
    for (int64_t column = begin * width; column < end * width; column += width) {
      kernel(vector.data, terms, {matrix.data + column * matrix.column_stride * size, stride},
             scratch, destination.finish_at(0, column, std::min(width, results - column)));
    }
  });
}

void multiply(const Product& product, const Destination& destination) {
  const bool one_row = product.row_shape.product() == 1 && product.batch_shape.product() == 1;
  if (one_row && !product.packed && product.term_step == 1 &&
      (product.right.column_stride == 1 || product.right.row_stride == 1)) {
    const View row{const_cast<std::byte*>(product.left), product.dtype, {product.terms}, {1}};
    return multiply_vector(kernels().of(product.dtype).row_by_matrix, row, product.right,
                           product.columns, destination);
  }
  Multiplication(product, destination).run();
}

}  // namespace ndb::cpu
