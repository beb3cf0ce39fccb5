#include "cpu/linalg/matrix.h"

#include <atomic>
#include <mutex>

#include "core/host_memory.h"
#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/grids.h"

namespace ndb::cpu::linalg {
namespace {

// Rows a multiple of this apart would crowd into a few sets of the cache.
constexpr int64_t kCrowdingBytes = 512;

// A transposing copy writes so many rows at a time, which stay in L1.
constexpr int64_t kBandRows = 32;

// One thread is about as fast as several on a matrix with fewer multiply-adds.
constexpr double kSharedMatrixWork = 1 << 24;

template <class T>
void copy_band(const Matrix<T>& from, bool conjugated, const Matrix<T>& to) {
  if (sizeof(T) <= sizeof(double) && !conjugated)
    return kernels().copies[sizeof(T)](grid_of(from), grid_of(to), to.rows, to.columns);
  for (int64_t row = 0; row < to.rows; ++row) {
    for (int64_t column = 0; column < to.columns; ++column)
      to(row, column) = conjugated ? conjugate(from(row, column)) : from(row, column);
  }
}

}  // namespace

template <class T>
OwnedMatrix<T>::OwnedMatrix(int64_t rows, int64_t columns) : Matrix<T>{nullptr, rows, columns, 0} {
  check_shape({rows, columns});
  int64_t row_bytes = round_up(columns * int64_t{sizeof(T)}, kAlignment);
  if (row_bytes % kCrowdingBytes == 0) row_bytes += kAlignment;
  check_shape({rows, row_bytes});
  const Temporaries soon_freed;
  buffer = allocate_host(rows * row_bytes);
  this->data = reinterpret_cast<T*>(buffer->data());
  this->row_stride = row_bytes / int64_t{sizeof(T)};
}

template <class T>
void copy(const std::type_identity_t<Factor<T>>& from, const Matrix<T>& to) {
  if (to.rows == 0 || to.columns == 0) return;
  const bool flips =
      to.rows > 1 && (to.columns == 1 || (to.column_stride != 1 && to.row_stride == 1));
  const Matrix<T> source = flips ? from.transposed() : Matrix<T>(from);
  const Matrix<T> target = flips ? to.transposed() : to;
  const bool conjugated = kIsComplex<T> && from.conjugated;
  if (target.rows * target.columns < 2 * kTaskWork) return copy_band(source, conjugated, target);
  const int64_t band = round_up(divide_up(kTaskWork / 8, target.columns), kBandRows);
  parallel_ranges(divide_up(target.rows, band), band * target.columns / 4,
                  [=](int64_t begin, int64_t end) {
                    for (int64_t row = begin * band; row < end * band; row += band) {
                      const int64_t rows = std::min(band, target.rows - row);
                      copy_band(source.block(row, 0, rows, target.columns), conjugated,
                                target.block(row, 0, rows, target.columns));
                    }
                  });
}

void for_each_matrix(const Call& call, const std::function<void(int64_t)>& body) {
  const Dims& shape = call.inputs[0].shape;
  const int64_t count = shape.first(shape.size() - 2).product();
  if (count == 1) return body(0);
  const int64_t side = std::min(shape.back(), shape[shape.size() - 2]);
  const int64_t elements =
      std::max(call.inputs[0].count(), call.output.count()) / std::max<int64_t>(count, 1);
  const double products = static_cast<double>(elements) * static_cast<double>(side);
  const auto work = static_cast<int64_t>(std::min(products, kSharedMatrixWork)) / 4 + 256;

  std::atomic<int64_t> first_refused{count};
  std::exception_ptr refusal;
  std::mutex mutex;
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < std::min(end, first_refused.load()); ++number) {
      report_loop_work(work);
      try {
        body(number);
      } catch (const Error& error) {
        if (error.status() != NDB_LINALG_ERROR) throw;
        const std::lock_guard lock(mutex);
        if (number > first_refused) return;
        first_refused = number;
        refusal = std::current_exception();
      }
    }
  };
  const int64_t threads = thread_count();
  if (products < kSharedMatrixWork || count % threads == 0 || count > 2 * threads) {
    parallel_ranges(count, work, run);
  } else {
    run(0, count);
  }
  if (refusal) std::rethrow_exception(refusal);
}

void refuse_matrix(const Call& call, int64_t number, std::string_view fault) {
  const Dims& shape = call.inputs[0].shape;
  Dims index = shape.first(shape.size() - 2);
  for (int axis = index.size() - 1; axis >= 0; --axis) {
    index[axis] = number % shape[axis];
    number /= shape[axis];
  }
  const std::string which = index.empty()       ? "the matrix"
                            : index.size() == 1 ? join("matrix ", index[0])
                                                : join("matrix ", index);
  throw Error(NDB_LINALG_ERROR, join(which, " ", fault)).named(call.op.name);
}

#define NDB_INSTANTIATE(T)        \
  template struct OwnedMatrix<T>; \
  template void copy(const Factor<T>&, const Matrix<T>&);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
