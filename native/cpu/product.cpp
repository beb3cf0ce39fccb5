#include "cpu/product.h"

#include "core/host_memory.h"
#include "core/thread_pool.h"

namespace ndb::cpu {
namespace {

// Terms are summed in blocks of this many, and the blocks' sums are then added in order. That
// keeps long sums accurate and a block of weights in cache. It is part of every result's bits.
constexpr int64_t kBlockTerms = 256;

// What one task may keep in L2 of the matrix that it reuses. Lower rereads the other matrix more
// often; higher evicts on processors with 512 KiB.
constexpr int64_t kCachedBytes = int64_t{384} << 10;
constexpr int64_t kFewestChunkRows = int64_t{8} * kTileRows;
constexpr int64_t kMostChunkRows = int64_t{64} * kTileRows;

// Multiply-adds in a task. Lower repeats more set-up; higher leaves a thread idle at the end.
constexpr int64_t kTaskProducts = int64_t{1} << 19;

// An unpacked matrix this small stays in L1 whatever its strides.
constexpr int64_t kSmallMatrixBytes = int64_t{32} << 10;

struct Panels {
  int64_t lanes;
  int64_t width;
  int64_t columns;

  Panels(DType dtype, int64_t column_count)
      : lanes(kernels().of(dtype).lanes),
        width(lanes * kernels().of(dtype).tile_vectors),
        columns(column_count) {}

  int64_t count() const { return divide_up(columns, width); }
  int64_t columns_in(int64_t panel) const { return std::min(width, columns - panel * width); }
  // The last panel is only as wide as the vectors that it needs.
  int64_t stride_of(int64_t panel) const { return round_up(columns_in(panel), lanes); }
  int64_t packed_size(int64_t terms) const { return terms * round_up(columns, lanes); }
};

void pack_block(Grid from, int64_t size, int64_t terms, int64_t columns, Rows to) {
  if (columns < to.stride) std::memset(to.data, 0, terms * to.stride * size);
  kernels().copies[size](from, {to.data, to.stride, 1}, terms, columns);
}

// The segments, cut where a block of terms ends.
struct Blocks {
  std::vector<Segment> segments;
  std::vector<int64_t> starts{0};  // of each block's segments, and then their end

  explicit Blocks(std::span<const Segment> whole) {
    int64_t room = kBlockTerms;
    for (Segment rest : whole) {
      while (rest.length > 0) {
        if (room == 0) {
          starts.push_back(std::ssize(segments));
          room = kBlockTerms;
        }
        const int64_t length = std::min(rest.length, room);
        segments.push_back({rest.offset, length});
        rest = {rest.offset + length, rest.length - length};
        room -= length;
      }
    }
    starts.push_back(std::ssize(segments));
  }

  int64_t count() const { return std::ssize(starts) - 1; }
};

class Multiplication {
 public:
  explicit Multiplication(const Product& product)
      : product_(product),
        size_(size_of(product.dtype)),
        rows_(product.row_shape.product()),
        panels_(product.dtype, product.columns),
        blocks_(product.segments),
        tiles_(product.depthwise ? kernels().of(product.dtype).depthwise
                                 : kernels().of(product.dtype).product),
        packed_(product.packed ? product.right.data : nullptr) {
    split_work();
    const bool small = product.right.column_stride == 1 && right_bytes() <= kSmallMatrixBytes;
    in_place_ = small || (product.right.column_stride == 1 && rows_ <= kTileRows);
    // A matrix that only one chunk of rows meets is packed block by block, just before its use.
    if (packed_ == nullptr && chunks_ > 1 && !small) pack_all();
  }

  void run() const {
    const int64_t tasks = product_.batch_shape.product() * chunks_ * panel_groups_;
    const int64_t products =
        std::max<int64_t>(product_.terms, 16) * round_up(product_.columns, panels_.lanes) * rows_;
    const int64_t together =
        std::max<int64_t>(kTaskProducts * chunks_ * panel_groups_ / products, 1);
    parallel_for(divide_up(tasks, together), [&](int64_t group) {
      for (int64_t task = group * together; task < std::min(tasks, (group + 1) * together); ++task)
        run_task(task);
    });
  }

 private:
  int64_t right_bytes() const { return panels_.packed_size(product_.terms) * size_; }

  // With weights that stay in cache, short chunks finish whole rows of the output at a time.
  // Otherwise the chunk is what stays, and the weights stream past it.
  void split_work() {
    int64_t chunk_rows = kFewestChunkRows;
    if (right_bytes() > kCachedBytes) {
      const int64_t row_step =
          rows_ > 1 && product_.row_shape.size() > 1 ? std::abs(product_.row_strides.back()) : 0;
      const int64_t row_terms =
          row_step > 0 ? std::min(product_.terms, 2 * row_step) : product_.terms;
      chunk_rows = std::clamp(kCachedBytes / (row_terms * size_), kFewestChunkRows, kMostChunkRows);
    }
    chunks_ = divide_up(rows_, chunk_rows + chunk_rows / 8);
    const int64_t panel_products =
        divide_up(rows_, chunks_) * std::max<int64_t>(product_.terms, 16) * panels_.width;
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

  void find_row_offsets(int64_t first, int64_t count, int64_t* offsets) const {
    const int64_t line = product_.row_shape.back();
    for (int64_t done = 0; done < count;) {
      int64_t offset = offset_at(first + done, product_.row_shape, product_.row_strides);
      const int64_t end = std::min(count, done + line - (first + done) % line);
      for (; done < end; ++done, offset += product_.row_strides.back()) offsets[done] = offset;
    }
  }

  // Chunks begin on whole tiles, so only the last has short ones.
  int64_t first_row_of(int64_t chunk) const {
    const int64_t tiles = divide_up(rows_, kTileRows);
    return std::min(rows_,
                    (chunk * (tiles / chunks_) + std::min(chunk, tiles % chunks_)) * kTileRows);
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
    find_row_offsets(chunk.first_row, chunk.rows, row_offsets);

    const int64_t first = task % panel_groups_ * panels_per_task_;
    for (int64_t panel = first; panel < std::min(first + panels_per_task_, panels_.count());
         ++panel) {
      for (int64_t block = 0; block < blocks_.count(); ++block) run_block(chunk, panel, block);
    }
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

  // Where the sums go: to the partial sums, or after the last block through the epilogue.
  void aim(Tile& tile, const Chunk& chunk, int64_t panel, int64_t block) const {
    const Rows partial_sums{chunk.partial_sums, panels_.stride_of(panel)};
    if (block > 0) tile.addends[tile.addend_count++] = partial_sums;
    if (block + 1 < blocks_.count()) {
      tile.out = partial_sums;
      tile.columns = partial_sums.stride;
      return;
    }
    const int64_t row = chunk.first_row + (product_.side_by_side ? 0 : chunk.batch * rows_);
    const int64_t column =
        panel * panels_.width + (product_.side_by_side ? chunk.batch * product_.columns : 0);
    const auto corner = [&](std::byte* data, int64_t stride) {
      return Rows{data + (row * stride + column) * size_, stride};
    };
    for (const Held& addend : product_.addends)
      tile.addends[tile.addend_count++] = corner(addend.data, addend.strides[0]);
    tile.rectify = product_.rectify;
    tile.out = corner(product_.out.data, product_.out.stride);
    tile.columns = panels_.columns_in(panel);
  }

  void run_block(const Chunk& chunk, int64_t panel, int64_t block) const {
    const int64_t terms = std::min(kBlockTerms, product_.terms - block * kBlockTerms);
    const int64_t left_offset =
        offset_at(chunk.batch, product_.batch_shape, product_.left_batch_strides) +
        (product_.depthwise ? panel * panels_.width : 0);
    Tile tile{};
    tile.left = product_.left + left_offset * size_;
    tile.row_offsets = chunk.row_offsets;
    tile.segments = blocks_.segments.data() + blocks_.starts[block];
    tile.segment_count = blocks_.starts[block + 1] - blocks_.starts[block];
    tile.right = right_block(chunk, panel, block * kBlockTerms, terms);
    aim(tile, chunk, panel, block);

    // Between them, this block's tiles bring the next block of weights from memory.
    const int64_t tiles = divide_up(chunk.rows, kTileRows);
    tile.prefetch = tile.right.data;
    if (packed_ != nullptr) {
      tile.prefetch += terms * tile.right.stride * size_;
      tile.prefetch_step = divide_up(tile.right.stride * size_, tiles);
    }
    const int64_t vectors = panels_.stride_of(panel) / panels_.lanes;
    const int64_t shorter = chunk.rows / tiles;
    const int64_t longer_tiles = chunk.rows % tiles;
    for (int64_t number = 0; number < tiles; ++number) {
      const int64_t rows = shorter + (number < longer_tiles ? 1 : 0);
      tiles_[rows - 1][vectors - 1](tile);
      tile.row_offsets += rows;
      tile.prefetch += terms * tile.prefetch_step;
      tile.out.data += rows * tile.out.stride * size_;
      for (Rows& addend : tile.addends) addend.data += rows * addend.stride * size_;
    }
  }

  const Product& product_;
  int64_t size_;
  int64_t rows_;
  Panels panels_;
  Blocks blocks_;
  const TileKernels& tiles_;
  std::byte* packed_;
  std::shared_ptr<Buffer> packed_buffer_;
  bool in_place_ = false;
  int64_t chunks_ = 0;
  int64_t panels_per_task_ = 0;
  int64_t panel_groups_ = 0;
};

}  // namespace

void Product::add_epilogue(const Epilogue& epilogue, const View& output, const Dims& order) {
  rectify = rectify || epilogue.rectify;
  for (const View& addend : epilogue.addends) {
    Held matrix = reshaped(addend.broadcast(output.shape).permuted(order),
                           {output.count() / out.stride, out.stride});
    if (matrix.strides[1] != 1 && out.stride > 1) {
      const bool one_row = matrix.strides[0] == 0;
      matrix = Held(copy_of(one_row ? matrix.narrowed(0, 0, 1) : matrix, dtype));
      if (one_row) matrix.strides[0] = 0;
    }
    addends.push_back(matrix);
  }
}

void multiply(const Product& product) { Multiplication(product).run(); }

Array pack_panels(const View& matrices) {
  const int64_t columns = matrices.shape.back();
  const int64_t terms = matrices.count() / matrices.shape[0] / columns;
  const Panels panels(matrices.dtype, columns);
  Array packed = new_array({matrices.dtype, {matrices.shape[0], panels.packed_size(terms)}});

  // Each piece is a run of terms along the last of their axes.
  const int run_axis = matrices.rank() - 2;
  const int64_t run = matrices.shape[run_axis];
  const Dims run_shape = matrices.shape.first(run_axis).from(1);
  const Dims run_strides = matrices.strides.first(run_axis).from(1);
  parallel_ranges(
      matrices.shape[0] * panels.count(), terms * panels.width, [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t matrix = task / panels.count();
          const int64_t panel = task % panels.count();
          const int64_t stride = panels.stride_of(panel);
          const int64_t source =
              matrix * matrices.strides[0] + panel * panels.width * matrices.strides.back();
          const int64_t target = matrix * packed.strides[0] + panel * panels.width * terms;
          for (int64_t piece = 0; piece < terms / run; ++piece) {
            const Grid from{matrices.at(source + offset_at(piece, run_shape, run_strides)),
                            matrices.strides[run_axis], matrices.strides.back()};
            pack_block(from, size_of(matrices.dtype), run, panels.columns_in(panel),
                       {packed.at(target + piece * run * stride), stride});
          }
        }
      });
  return packed;
}

}  // namespace ndb::cpu
