// Francis's double-shift QR iteration, which takes a Hessenberg matrix to Schur form. A real
// matrix keeps a 2 by 2 block on the diagonal for each conjugate pair.
#pragma once

#include "core/thread_pool.h"
#include "cpu/linalg/balance.h"
#include "cpu/linalg/grids.h"
#include "cpu/linalg/small_kernels.h"

namespace ndb::cpu::linalg {

// A complex number as a T. If that is real, only rounding can have made an imaginary part.
template <class T>
T narrowed(Complex<RealOf<T>> x) {
  if constexpr (kIsComplex<T>) {
    return x;
  } else {
    return x.re;
  }
}

// One of the two. That of a real number is real, or else has only a positive imaginary part.
template <class R>
Complex<R> square_root(Complex<R> x) {
  const R larger = std::sqrt((modulus(x) + std::abs(x.re)) / 2);
  const R smaller = larger == 0 ? 0 : x.im / (2 * larger);
  return x.re < 0 ? Complex<R>(smaller, larger) : Complex<R>(larger, smaller);
}

// The eigenvalues of [[a, b], [c, d]]. The second is the nearer to d.
template <class T>
struct TwoEigenvalues {
  using R = RealOf<T>;
  using C = Complex<R>;

  TwoEigenvalues(T a, T b, T c, T d) : first(d), second(d) {
    const T gap = (a - d) * R{0.5};
    const R size = std::max(sum_of_part_sizes(gap),
                            std::sqrt(sum_of_part_sizes(b)) * std::sqrt(sum_of_part_sizes(c)));
    if (size == 0) return;
    const R scale = std::ldexp(R{1}, std::ilogb(size));
    const T unit_gap = gap / scale,
            product = b == T{} || c == T{} ? T{} : (b / scale) * (c / scale);
    C root = square_root(C(unit_gap * unit_gap + product));
    if ((root * conjugate(C(unit_gap))).re < 0) root = -root;
    offset = (C(unit_gap) + root) * scale;
    first += offset;
    second = !kIsComplex<T> && root.im != 0 ? conjugate(first)
                                            : second - C(product) / (C(unit_gap) + root) * scale;
  }

  C first, second;
  C offset;  // (offset, c) is an eigenvector for the first
};

// Bulge i goes to the rows from i on, each of which is consecutive in memory.
template <class T>
void reflect_all(const Bulge<T>* bulges, const Matrix<T>& lines) {
  if (lines.columns == 0) return;
  kernels_for<T>().small_matrices->chase[kIsComplex<T>](
      {bulges, lines.rows - 2, lines.data, lines.columns, lines.row_stride});
}

// The Schur vectors, as rows. The iteration never reads them, so the reflectors of several steps
// are saved up, and threads take them through strips that stay in L2.
template <class T>
class Basis {
 public:
  explicit Basis(const Matrix<T>& vectors) : vectors_(vectors) {}

  bool is_wanted() const { return vectors_.columns > 0; }

  void reflect(const Bulge<T>* bulges, int64_t row, int64_t count) {
    if (vectors_.columns <= kStrip)
      return reflect_all(bulges, vectors_.block(row, 0, count + 2, vectors_.columns));
    runs_.push_back({row, count});
    saved_.insert(saved_.end(), bulges, bulges + count);
    if (std::ssize(saved_) > kSavedSteps * vectors_.rows) catch_up();
  }

  void catch_up() {
    if (runs_.empty()) return;
    parallel_for(divide_up(vectors_.columns, kStrip), [&](int64_t strip) {
      const int64_t first = strip * kStrip, width = std::min(kStrip, vectors_.columns - first);
      const Bulge<T>* bulges = saved_.data();
      for (const auto [row, count] : runs_) {
        reflect_all(bulges, vectors_.block(row, first, count + 2, width));
        bulges += count;
      }
    });
    runs_.clear();
    saved_.clear();
  }

 private:
  // Narrower waits on the previous bulge's stores; wider leaves L2.
  static constexpr int64_t kStrip = 1024 / sizeof(T);
  static constexpr int64_t kSavedSteps = 8;

  struct Run {
    int64_t row, count;
  };

  Matrix<T> vectors_;
  std::vector<Run> runs_;
  std::vector<Bulge<T>> saved_;
};

template <class T>
class Francis {
  using R = RealOf<T>;
  using C = Complex<R>;
  using Triple = std::array<T, 3>;

 public:
  // `h` is row-major. `basis` is column-major, or has no rows if only eigenvalues are wanted. Each
  // is followed by a spare line of zeros, as are the columns of `h`, so that the last reflector of
  // a step can have three elements like the others.
  Francis(const Matrix<T>& h, const Matrix<T>& basis)
      : h_(h), basis_(basis.transposed()), staged_(kWindow + 2, h.rows) {}

  // False if it does not converge. Of a conjugate pair, the one above the real axis comes first.
  bool run(C* values) {
    const int64_t most_steps = 30 * std::max<int64_t>(h_.rows, 10);
    int64_t steps = 0;
    for (last_ = h_.rows - 1; last_ >= 0;) {
      // If the elements span a huge range, underflow can stall it. Then it settles for an error
      // that is small only beside the largest.
      const int64_t side = last_ - first_ + 1;
      const R noise =
          steps < kStalledSteps ? 0 : kUlp * largest_part_in(h_.block(first_, first_, side, side));
      first_ = last_;
      while (first_ > 0 && size(first_, first_ - 1) > noise && !is_negligible(first_)) --first_;
      if (first_ > 0) h_(first_, first_ - 1) = T{};
      if (last_ - first_ >= 2) {
        if (++steps > most_steps) return false;
        step(shifts(steps));
        report_loop_work((last_ - first_) * (h_.rows + 64));
        continue;
      }
      if (first_ == last_) {
        values[last_] = h_(last_, last_);
      } else {
        split_block(values + first_);
      }
      last_ = first_ - 1;
      steps = 0;
    }
    basis_.catch_up();
    return true;
  }

 private:
  // So many reflectors are found before they are applied away from the diagonal. Lower transposes
  // more; higher does more without vectors.
  static constexpr int64_t kWindow = 16;
  static constexpr int64_t kExceptionalEvery = 10;
  static constexpr int64_t kStalledSteps = 60;
  static constexpr R kUlp = std::numeric_limits<R>::epsilon();
  static constexpr R kTiny = std::numeric_limits<R>::min() / kUlp;

  R size(int64_t i, int64_t j) const { return sum_of_part_sizes(h_(i, j)); }

  // Of the element left of the diagonal in row k. The second test is Ahues and Tisseur's, which
  // keeps the small eigenvalues of a graded matrix.
  bool is_negligible(int64_t k) const {
    const R below = size(k, k - 1);
    if (below <= kTiny) return true;
    R near = size(k - 1, k - 1) + size(k, k);
    if (near == 0) near = (k > 1 ? size(k - 1, k - 2) : 0) + size(k + 1, k);
    if (below > kUlp * near) return false;
    const R above = size(k - 1, k), corner = size(k, k);
    const R gap = sum_of_part_sizes(h_(k - 1, k - 1) - h_(k, k));
    const R scale = std::max(above, below) + std::max(corner, gap);
    const auto product = [&](R x, R y) { return std::min(x, y) * (std::max(x, y) / scale); };
    return product(above, below) <= std::max(kTiny, kUlp * product(corner, gap));
  }

  TwoEigenvalues<T> last_block() const {
    const int64_t k = last_ - 1;
    return {h_(k, k), h_(k, last_), h_(last_, k), h_(last_, last_)};
  }

  TwoEigenvalues<T> shifts(int64_t steps) const {
    if (steps % kExceptionalEvery == 0) {
      // The usual shifts can cycle. Wilkinson's arbitrary ones come from each end in turn.
      const bool from_top = steps / kExceptionalEvery % 2 == 1;
      const int64_t k = from_top ? first_ + 2 : last_, corner = from_top ? first_ : last_;
      const R spread = size(k, k - 1) + size(k - 1, k - 2);
      const T centre = h_(corner, corner) + T(R{0.75} * spread);
      return {centre, T(R{-0.4375} * spread), T(spread), centre};
    }
    TwoEigenvalues<T> both = last_block();
    if (!kIsComplex<T> && both.first.im == 0) both.first = both.second;
    return both;
  }

  // The direction of column k of (H - first)(H - second), if the matrix began at k.
  Triple shifted_column(int64_t k, const TwoEigenvalues<T>& shifts) const {
    const C from_first = C(h_(k, k)) - shifts.first, from_second = C(h_(k, k)) - shifts.second;
    const R scale = sum_of_part_sizes(from_second) + size(k + 1, k);
    const T below = h_(k + 1, k) / scale;
    return {below * h_(k, k + 1) + narrowed<T>(from_first * (from_second / scale)),
            below * narrowed<T>(from_first + (C(h_(k + 1, k + 1)) - shifts.second)),
            below * h_(k + 2, k + 1)};
  }

  // It starts as low as it can, since small elements on the way would blur the shifts.
  void step(const TwoEigenvalues<T>& shifts) {
    for (int64_t k = last_ - 2;; --k) {
      const Triple x = shifted_column(k, shifts);
      if (k == first_) return chase(k, x);
      const R head = sum_of_part_sizes(x[0]);
      const R tail = sum_of_part_sizes(x[1]) + sum_of_part_sizes(x[2]);
      const R near = size(k - 1, k - 1) + size(k, k) + size(k + 1, k + 1);
      if (size(k, k - 1) * tail < kUlp * head * near) return chase(k, x);
    }
  }

  void split_block(C* values) {
    const TwoEigenvalues<T> both = last_block();
    values[0] = both.first;
    values[1] = both.second;
    if (!basis_.is_wanted() || (!kIsComplex<T> && both.first.im != 0)) return;
    chase(first_, {narrowed<T>(both.offset), h_(last_, first_), T{}});
    h_(first_, first_) = narrowed<T>(both.first);
    h_(last_, first_) = T{};
    h_(last_, last_) = narrowed<T>(both.second);
  }

  // The reflector for columns. That for rows is its conjugate, and takes x to (x[0], 0, 0), with
  // the x[0] that this leaves. It is inline because each waits for the one before.
  static Bulge<T> bulge_for(Triple& x) {
    const R tail = sum_of_part_sizes(x[1]) + sum_of_part_sizes(x[2]);
    if (tail == 0) return {};
    const R total = tail + sum_of_part_sizes(x[0]);
    const R scale = total > kUlp && total < 1 / kTiny / total ? 1 : total;
    if (scale != 1) x = {x[0] / scale, x[1] / scale, x[2] / scale};
    const auto square = [](T element) { return real_part(element * conjugate(element)); };
    const R beta =
        -std::copysign(std::sqrt(square(x[0]) + (square(x[1]) + square(x[2]))), real_part(x[0]));
    const T head = x[0] - T(beta), tau = -head / beta;
    const T v1 = x[1] / head, v2 = x[2] / head;
    x[0] = T(beta * scale);
    return {{v1, v2}, {tau, tau * conjugate(v1), tau * conjugate(v2)}};
  }

  static Bulge<T> conjugated(Bulge<T> bulge) {
    for (T& weight : bulge.weights) weight = conjugate(weight);
    for (T& update : bulge.updates) update = conjugate(update);
    return bulge;
  }

  // To the three rows of `lines`, one column at a time.
  [[gnu::always_inline]] static void reflect(const Bulge<T> bulge, const Matrix<T> lines) {
    for (int64_t j = 0; j < lines.columns; ++j) {
      const T x0 = lines(0, j), x1 = lines(1, j), x2 = lines(2, j);
      const T sum = x0 + bulge.weights[0] * x1 + bulge.weights[1] * x2;
      lines(0, j) = x0 - bulge.updates[0] * sum;
      lines(1, j) = x1 - bulge.updates[1] * sum;
      lines(2, j) = x2 - bulge.updates[2] * sum;
    }
  }

  // Reflects x onto the axis `start`, and chases the bulge that this makes off the bottom.
  void chase(int64_t start, Triple x) {
    const Matrix<T> h = h_;
    const int64_t top = basis_.is_wanted() ? 0 : first_,
                  right = basis_.is_wanted() ? h.rows : last_ + 1;
    Bulge<T> for_rows[kWindow], for_columns[kWindow];
    for (int64_t begin = start, end; begin < last_; begin = end) {
      // The columns after a window start on a vector's boundary.
      end = std::min(round_up(begin + 3, kWindow) - 2, last_);
      // A few rows are not worth transposing. Those that are iterated on go the same way with or
      // without a basis, so that the eigenvalues have the same bits.
      const int64_t near_top = begin < kWindow ? top : begin - first_ < kWindow ? first_ : begin;
      const int64_t near_right = std::min(end + 2, right), span = end - begin + 2;
      for (int64_t k = begin; k < end; ++k) {
        if (k > start) x = {h(k, k - 1), h(k + 1, k - 1), h(k + 2, k - 1)};
        const Bulge<T> bulge = for_columns[k - begin] = bulge_for(x);
        for_rows[k - begin] = conjugated(bulge);
        if (k > start) {
          h(k, k - 1) = x[0];
          h(k + 1, k - 1) = h(k + 2, k - 1) = T{};
        } else if (k > first_) {
          h(k, k - 1) -= h(k, k - 1) * conjugate(bulge.updates[0]);
        }
        reflect(conjugated(bulge), h.block(k, k, 3, near_right - k));
        reflect(bulge, h.block(near_top, k, std::min(k + 3, last_) + 1 - near_top, 3).transposed());
      }
      reflect_all(for_rows, h.block(begin, near_right, span, right - near_right));
      if (basis_.is_wanted()) basis_.reflect(for_columns, begin, end - begin);
      if (near_top > top) {
        const Matrix<T> above = h.block(top, begin, near_top - top, span);
        const Matrix<T> lines = staged_.block(0, 0, span, above.rows);
        copy(above.transposed(), lines);
        reflect_all(for_columns, lines);
        copy(lines.transposed(), above);
      }
    }
  }

  Matrix<T> h_;
  Basis<T> basis_;
  OwnedMatrix<T> staged_;
  int64_t first_ = 0, last_ = 0;  // the rows that are being iterated on
};

}  // namespace ndb::cpu::linalg
