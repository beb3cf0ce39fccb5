#include "cpu/sparse_product.h"

#include <bit>

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/sparse_kernels.h"

namespace ndb::cpu {
namespace {

// Each chunk of rows takes all the weights through L1. Fewer rows do that more often, and more
// push their own terms out of L2.
constexpr int64_t kFewestRows = 20;
constexpr int64_t kMostChunkRows = 128;
// With fewer multiply-adds, looking for zeros costs about what it could save.
constexpr int64_t kLeastWork = 1 << 19;
constexpr int64_t kSampledRows = 7;
// The share of terms that are not zero at which register tiles are as fast. A row's last steps
// count as so many more terms.
constexpr double kMostDensity = 0.62;
constexpr double kMostNarrowDensity = 0.54;
constexpr int64_t kTermsPerPiece = 2;

// Consecutive terms of one block.
struct Piece {
  int64_t offset;
  int64_t length;
  int64_t term;
  int64_t block;
};

class SparseMultiplication {
 public:
  SparseMultiplication(const Product& product, const Destination& destination,
                       const SparseKernels& own)
      : product_(product),
        destination_(destination),
        own_(own),
        size_(size_of(product.dtype)),
        rows_(product.row_shape.product()),
        lanes_(kernels().of(product.dtype).lanes),
        vectors_(divide_up(product.columns, lanes_)),
        groups_((vectors_ + kSparseVectors - kFewestSparseVectors) / kSparseVectors) {
    const Blocks blocks(product);
    blocks_ = blocks.count();
    for (int64_t block = 0; block < blocks_; ++block) {
      auto [segment, term] = blocks.starts[block];
      for (; segment < blocks.starts[block + 1].segment; ++segment) {
        const auto [offset, length, skipped] = blocks.segments[segment];
        term += skipped;
        for (int64_t done = 0; done < length; done += kMostMaskedTerms)
          pieces_.push_back(
              {offset + done, std::min(kMostMaskedTerms, length - done), term + done, block});
        term += length;
      }
    }
  }

  bool pays() const {
    std::array<int64_t, kSampledRows> offsets;
    std::array<uint64_t, kSampledRows> masks;
    // Steps of the golden ratio do not keep to one column of an image.
    for (int64_t at = 0; at < kSampledRows; ++at)
      product_.find_row_offsets(rows_ * ((at * 158 + 77) % 256) / 256, 1, &offsets[at]);
    int64_t terms = 0;
    int64_t kept = 0;
    for (const Piece& piece : pieces_) {
      own_.find_masks({left_of(piece), offsets.data(), kSampledRows, masks.data()}, piece.length);
      for (const uint64_t mask : masks) kept += std::popcount(mask) + kTermsPerPiece;
      terms += piece.length * kSampledRows;
    }
    const double most = vectors_ < kSparseVectors - 2 ? kMostNarrowDensity : kMostDensity;
    return static_cast<double>(kept) < most * static_cast<double>(terms);
  }

  // Threads share the rows while each has enough, and then the columns too.
  void run() const {
    const int64_t threads = thread_count();
    int64_t chunks = divide_up(rows_, kMostChunkRows);
    if (rows_ >= 2 * kFewestRows * threads || groups_ % threads != 0)
      chunks = std::min(round_up(chunks, threads), rows_ / (kFewestRows / 2));
    const int64_t parts = chunks % threads == 0 ? 1 : std::min(threads, groups_);
    parallel_for(chunks * parts, [&](int64_t task) {
      const int64_t first = share_start(rows_, chunks, task / parts);
      run_chunk(first, share_start(rows_, chunks, task / parts + 1) - first,
                share_start(groups_, parts, task % parts),
                share_start(groups_, parts, task % parts + 1));
    });
  }

 private:
  const std::byte* left_of(const Piece& piece) const {
    return product_.left + piece.offset * size_;
  }
  const std::byte* right_of(int64_t group) const {
    return product_.right.data + group * kSparseVectors * lanes_ * product_.terms * size_;
  }

  void run_chunk(int64_t first_row, int64_t rows, int64_t first_group, int64_t end_group) const {
    const int64_t sums_bytes = rows * kMostSparseVectors * lanes_ * size_;
    std::byte* running = thread_scratch(2 * sums_bytes + rows * 8 * (1 + std::ssize(pieces_)));
    auto* offsets = reinterpret_cast<int64_t*>(running + 2 * sums_bytes);
    product_.find_row_offsets(first_row, rows, offsets);
    const auto rows_of = [&](size_t piece) {
      auto* masks = reinterpret_cast<uint64_t*>(offsets + rows * (1 + piece));
      return MaskedRows{left_of(pieces_[piece]), offsets, rows, masks};
    };
    const int64_t panel_bytes = Panels(product_.dtype, product_.columns).width * size_;
    for (int64_t group = first_group; group < end_group; ++group) {
      const int64_t vectors =
          group + 1 < groups_ ? kSparseVectors : vectors_ - group * kSparseVectors;
      const int64_t column = group * kSparseVectors * lanes_;
      const int64_t columns = std::min(vectors * lanes_, product_.columns - column);
      for (size_t at = 0; at < pieces_.size(); ++at) {
        const Piece& piece = pieces_[at];
        if (group == first_group) own_.find_masks(rows_of(at), piece.length);
        const bool is_last = at + 1 == pieces_.size();
        const Finish finish = destination_.finish_block(
            first_row, column, columns, piece.block * kBlockTerms, blocks_ * kBlockTerms,
            {running + sums_bytes, vectors * lanes_});
        own_.by_vectors[vectors - kFewestSparseVectors](
            {rows_of(at), right_of(group), product_.terms, piece.term,
             is_last ? right_of(group + 1) : right_of(group) + pieces_[at + 1].term * panel_bytes,
             running, at > 0 && pieces_[at - 1].block == piece.block,
             is_last || pieces_[at + 1].block != piece.block ? &finish : nullptr});
      }
      destination_.complete(first_row, column, rows, columns);
    }
  }

  const Product& product_;
  const Destination& destination_;
  const SparseKernels& own_;
  int64_t size_;
  int64_t rows_;
  int64_t lanes_;
  int64_t vectors_;
  int64_t groups_;  // of vectors, of which the last takes any few that are left
  int64_t blocks_ = 0;
  SmallVector<Piece, 96> pieces_;
};

}  // namespace

bool multiply_sparse(const Product& product, const Destination& destination) {
  const FloatKernels& own = kernels().of(product.dtype);
  const int64_t rows = product.row_shape.product();
  if (own.sparse == nullptr || product.columns <= (kFewestSparseVectors - 1) * own.lanes ||
      rows < kFewestRows || product.terms * product.columns < kLeastWork / rows)
    return false;
  const SparseMultiplication multiplication(product, destination, *own.sparse);
  if (!multiplication.pays()) return false;
  multiplication.run();
  return true;
}

}  // namespace ndb::cpu
