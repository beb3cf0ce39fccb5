// The general eigenproblem: balancing, Hessenberg form, Schur form, and back substitution.
#include "core/thread_pool.h"
#include "cpu/linalg/drivers.h"
#include "cpu/linalg/reflectors.h"
#include "cpu/linalg/schur.h"

namespace ndb::cpu::linalg {
namespace {

// Reduces the block that balancing has left, and puts Q there in `basis` if that has rows.
template <class T>
void reduce_to_hessenberg(const Matrix<T>& a, int64_t low, int64_t high, const Matrix<T>& basis) {
  const int64_t side = high - low - 1;
  if (side < 2) return;
  const Workspace<T> v(side, side - 1);
  std::vector<T> taus(side - 1);
  set_diagonal<T>(v, 1);
  for (int64_t j = 0; j < side - 1; ++j) {
    const int64_t next = low + j + 1, length = side - j;
    T *const column = &a(next, next - 1), *const x = &v(j, j);
    std::copy_n(column, length, x);
    const auto [tau, beta] = make_reflector(x, length);
    taus[j] = tau;
    std::fill_n(column, length, T{});
    *column = beta;
    reflect_rows<T>(a.block(0, next, high, length), x, tau);
    reflect_columns<T>(a.block(next, next, length, a.columns - next), x, conjugate(tau));
    report_loop_work(a.rows * length);
  }
  if (basis.rows > 0) Reflectors<T>{v, taus.data()}.form(basis.block(low + 1, low + 1, side, side));
}

// The eigenvectors of a matrix in Schur form.
template <class T>
class BackSubstitution {
  using R = RealOf<T>;
  using C = Complex<R>;

 public:
  BackSubstitution(const Matrix<T>& t, const C* values)
      : t_(t),
        values_(values),
        least_(std::max(std::ldexp(largest_part_in(t), -kLargestExponent<T> / 2),
                        std::numeric_limits<R>::min())) {}

  // A real matrix's conjugate pair shares two rows, for the two parts of its first vector.
  void fill_rows(const Matrix<T>& vectors) const {
    const int64_t n = t_.rows;
    parallel_ranges(n, n * n / 4, [&](int64_t begin, int64_t end) {
      std::vector<C> x(n);
      for (int64_t k = begin; k < end; ++k) {
        if (ends_pair(k)) continue;
        const bool is_pair = k + 1 < n && ends_pair(k + 1);
        solve(k, k + (is_pair ? 2 : 1), x.data());
        for (int64_t i = 0; i < n; ++i) vectors(k, i) = narrowed<T>(x[i]);
        for (int64_t i = 0; is_pair && i < n; ++i) vectors(k + 1, i) = x[i].im;
        report_loop_work(k * k);
      }
    });
  }

 private:
  // A quotient can exceed the elements before it by the inverse of `least_`, and still not
  // overflow.
  static constexpr R kLargestElement = 1 << 16;

  bool ends_pair(int64_t k) const { return !kIsComplex<T> && values_[k].im < 0; }

  // For the first eigenvalue of the block from row k to `end`.
  void solve(int64_t k, int64_t end, C* x) const {
    const C value = values_[k];
    std::fill_n(x, t_.rows, C{});
    x[k] = 1;
    if (end == k + 2) {
      const C offset = value - C(t_(k + 1, k + 1)), below = t_(k + 1, k);
      const R size = sum_of_part_sizes(offset) + sum_of_part_sizes(below);
      x[k] = offset / size;
      x[k + 1] = below / size;
    }
    // A repeated eigenvalue is moved by as much as rounding might have moved it.
    const R least = std::max(std::numeric_limits<R>::epsilon() * sum_of_part_sizes(value), least_);
    const auto divisor = [&](C pivot) {
      return sum_of_part_sizes(pivot) < least ? C(least) : pivot;
    };
    for (int64_t known = k; known > 0;) {
      const int64_t count = ends_pair(known - 1) ? 2 : 1, i = known - count;
      C sides[2];
      for (int64_t row = 0; row < count; ++row)
        sides[row] = -dot(&t_(i + row, known), x + known, end - known);
      if (count == 1) {
        x[i] = sides[0] / divisor(C(t_(i, i)) - value);
      } else {
        // With complete pivoting. Flipping a bit of a position gives its neighbour.
        const C m[4] = {C(t_(i, i)) - value, t_(i, i + 1), t_(i + 1, i),
                        C(t_(i + 1, i + 1)) - value};
        const int64_t at = std::ranges::max_element(m, {}, sum_of_part_sizes<C>) - m;
        const C pivot = divisor(m[at]), multiplier = m[at ^ 2] / pivot;
        const C other = (sides[1 - at / 2] - multiplier * sides[at / 2]) /
                        divisor(m[at ^ 3] - multiplier * m[at ^ 1]);
        x[i + 1 - at % 2] = other;
        x[i + at % 2] = sides[at / 2] / pivot - m[at ^ 1] / pivot * other;
      }
      const R size = std::max(sum_of_part_sizes(x[i]), sum_of_part_sizes(x[known - 1]));
      if (size > kLargestElement)
        std::for_each(x + i, x + end, [&](C& each) { each = each / size; });
      known = i;
    }
  }

  static C dot(const T* row, const C* x, int64_t length) {
    C even, odd;
    for (int64_t j = 0; j + 1 < length; j += 2) {
      even += row[j] * x[j];
      odd += row[j + 1] * x[j + 1];
    }
    if (length % 2 == 1) even += row[length - 1] * x[length - 1];
    return even + odd;
  }

  Matrix<T> t_;
  const C* values_;
  R least_;
};

// To length 1, with the first largest element real and positive.
template <class R>
void normalize(Complex<R>* x, int64_t n) {
  const Matrix<Complex<R>> line{x, 1, n, n};
  scale_exactly(line, -std::ilogb(std::max(largest_part_in(line), std::numeric_limits<R>::min())));
  double squares = 0, excess = 0;  // Kahan's sum
  for (int64_t i = 0; i < n; ++i) {
    const double term = squared_modulus(x[i]) - excess, before = squares;
    squares += term;
    excess = (squares - before) - term;
  }
  const auto length = static_cast<R>(std::sqrt(squares));
  for (int64_t i = 0; i < n; ++i) x[i] = x[i] / length;
  Complex<R>* leader = std::ranges::max_element(x, x + n, {}, squared_modulus<Complex<R>>);
  const R size = modulus(*leader);
  const Complex<R> phase = conjugate(*leader) / size;
  for (int64_t i = 0; i < n; ++i) x[i] = x[i] * phase + Complex<R>{};
  *leader = size;
}

// Undoes the balancing of what `BackSubstitution` has put in `rows`.
template <class T, class R = RealOf<T>>
void store_vectors(const Matrix<T>& rows, const Balance<T>& balance, const Complex<R>* values,
                   const Matrix<Complex<R>>& vectors) {
  const int64_t n = rows.rows;
  std::vector<R> factors(n);
  for (int64_t i = 0; i < n; ++i) factors[i] = std::ldexp(R{1}, balance.exponents[i]);
  std::vector<Complex<R>> x(n);
  for (int64_t k = 0; k < n; ++k) {
    const bool is_pair = !kIsComplex<T> && values[k].im > 0;
    for (int64_t i = 0; i < n; ++i) {
      Complex<R> element = rows(k, i);
      if (is_pair) element.im = real_part(rows(k + 1, i));
      x[balance.order[i]] = element * factors[i];
    }
    normalize(x.data(), n);
    for (int64_t i = 0; i < n; ++i) {
      vectors(i, k) = x[i];
      if (is_pair) vectors(i, k + 1) = {x[i].re, 0 - x[i].im};
    }
    if (is_pair) ++k;
  }
}

// Whether a v - v diag(values) is as small as rounding alone would leave it.
template <class T, class C>
bool has_small_residual(const Matrix<T>& a, const C* values, const Matrix<C>& v) {
  constexpr int kMostUlps = 16;
  const int64_t n = a.rows;
  const OwnedMatrix<C> residual(n, n);
  // A real matrix multiplies both parts at once.
  const auto as_given = [&](const Matrix<C>& m) {
    constexpr int64_t kEach = 2 / kParts<T>;
    return Matrix<T>{reinterpret_cast<T*>(m.data), n, n * kEach, m.row_stride * kEach};
  };
  multiply(as_given(residual), Update::set, a, as_given(v));
  double of_a = 0, of_v = 0, of_residual = 0;
  for (int64_t j = 0; j < n; ++j) {
    double sums[3] = {};
    for (int64_t i = 0; i < n; ++i) {
      sums[0] += modulus(a(i, j));
      sums[1] += modulus(v(i, j));
      sums[2] += modulus(residual(i, j) - v(i, j) * values[j]);
    }
    of_a = std::max(of_a, sums[0]);
    of_v = std::max(of_v, sums[1]);
    of_residual = std::max(of_residual, sums[2]);
  }
  return of_residual <= kMostUlps * std::numeric_limits<RealOf<T>>::epsilon() * of_a * of_v;
}

// Copies a matrix, with its largest element in reach of balancing. Gives the power of two for that.
template <class T>
int load_scaled(const Call& call, int64_t number, const Matrix<T>& a) {
  copy(matrix_at<T>(call.inputs[0], number), a);
  const RealOf<T> largest = largest_part_in(a);
  if (std::isinf(largest)) refuse_matrix(call, number, "has a NaN or an infinity");
  const int exponent = largest == 0 ? 0 : Balance<T>::kReach - 1 - std::ilogb(largest);
  scale_exactly(a, exponent);
  return exponent;
}

// False if balancing has spoilt the eigenvectors, as it can for a nearly triangular matrix.
template <class T>
bool solve_eigenproblem(const Call& call, int64_t number, bool may_scale) {
  using C = Complex<RealOf<T>>;
  const int64_t n = call.output.shape.back(), kept = call.more_outputs.empty() ? 0 : n;
  C* const values = call.output.as<C>() + number * n;
  const Workspace<T> a(n, n);
  const int exponent = load_scaled<T>(call, number, a);
  const Balance<T> balance(a, may_scale);

  const OwnedMatrix<T> padded(n + 1, n + 1), basis_rows(n + 1, kept);
  set_diagonal<T>(padded.transposed(), 0);
  set_diagonal<T>(basis_rows.transposed(), 1);
  const Matrix<T> h = padded.block(0, 0, n, n),
                  basis = basis_rows.block(0, 0, n, kept).transposed();
  reduce_to_hessenberg<T>(a, balance.low, balance.high, basis);
  copy<T>(a, h);
  if (!Francis<T>(h, basis).run(values))
    refuse_matrix(call, number, "has values that did not converge");

  if (kept > 0) {
    const Matrix<C> vectors = matrix_at<C>(call.more_outputs[0], number);
    // Both matrices are free to be used again.
    BackSubstitution<T>(h, values).fill_rows(a.transposed());
    multiply(h, Update::set, a.transposed(), basis.transposed());
    store_vectors(h, balance, values, vectors);
    if (balance.is_scaled) {
      load_scaled<T>(call, number, a);
      if (!has_small_residual<T>(a, values, vectors)) return false;
    }
  }
  scale_exactly(Matrix<C>{values, 1, n, n}, -exponent);
  return true;
}

}  // namespace

void eig(const Call& call) {
  with_inexact_type(call.inputs[0].dtype, [&]<class T>(T) {
    for_each_matrix(call, [&](int64_t number) {
      if (!solve_eigenproblem<T>(call, number, /*may_scale=*/true))
        solve_eigenproblem<T>(call, number, /*may_scale=*/false);
    });
  });
}

void eigvals(const Call& call) { eig(call); }

}  // namespace ndb::cpu::linalg
