// The matrix exponential, by scaling and squaring a Padé approximant. It follows Al-Mohy and
// Higham, "A new scaling and squaring algorithm for the matrix exponential" (2009), with bounds on
// the norms of powers where they have estimates.
#define NDB_WITHOUT_FMA

#include "cpu/linalg/balance.h"
#include "cpu/linalg/drivers.h"
#include "ops/formulas/exponential.h"
#include "ops/formulas/trigonometric.h"

namespace ndb::cpu::linalg {
namespace {

using Wide = Complex<double>;

// exp(x) is near p(x) / p(-x).
struct Pade {
  constexpr Pade(int m, double theta) : degree(m), reach(theta) {
    for (int k = 1; k <= m; ++k) terms[k] = terms[k - 1] * (m - k + 1) / ((2 * m - k + 1) * k);
    error = terms[m] * terms[m] / (2 * m + 1);
  }

  int degree;
  double reach;  // the norm up to which it is exact to float64's precision
  std::array<double, 14> terms{1};
  double error = 0;  // the first coefficient of the backward error's series
};

constexpr Pade kPades[] = {{3, 0.0149}, {5, 0.253}, {7, 0.95}, {13, 4.25}};

// How often a matrix must be halved for its power to shrink by at least ratio * 2^exponent.
int halvings(double ratio, int exponent, int power) {
  return ratio == 0 ? 0 : std::max<int>(divide_up(std::ilogb(ratio) + exponent + 1, power), 0);
}

// The same, for a power with this norm to come within reach.
int halvings(double norm, int power, const Pade& pade) {
  int exponent = 0;
  double ratio = std::frexp(norm, &exponent);
  for (int k = 0; k < power; ++k) ratio /= pade.reach;
  return halvings(ratio, exponent, power);
}

[[gnu::noinline]] double exp_of(double x) { return lanes::Exp::apply(x); }
[[gnu::noinline]] double sine(double x) { return lanes::Sin::apply(x); }
[[gnu::noinline]] double cosine(double x) { return lanes::Cos::apply(x); }

Wide exp_of(Wide x) {
  return x.im == 0 ? Wide(exp_of(x.re)) : Wide(cosine(x.im), sine(x.im)) * exp_of(x.re);
}

// The corner of the exponential of [[a, b], [0, d]], without cancellation.
Wide corner_of_exp(Wide a, Wide b, Wide d) {
  if (b == Wide{}) return {};
  if (a.re < d.re) std::swap(a, d);
  const Wide gap = d - a;
  const double rise = lanes::Expm1::apply(gap.re);
  if (a.im == 0 && d.im == 0) return b * (gap.re == 0 ? 1 : rise / gap.re) * exp_of(a.re);
  const double half = sine(gap.im / 2);
  const Wide change(rise * cosine(gap.im) - 2 * half * half, exp_of(gap.re) * sine(gap.im));
  return b * (gap == Wide{} ? Wide(1) : change / gap) * exp_of(a);
}

template <class T>
bool is_upper_triangular(const Matrix<T>& a) {
  for (int64_t i = 1; i < a.rows; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      if (a(i, j) != T{}) return false;
    }
  }
  return true;
}

template <class T>
class Exponential {
  using R = RealOf<T>;

 public:
  Exponential(const Matrix<T>& given, const Matrix<T>& result)
      : n_(given.rows), given_(given), result_(result), room_(7 * n_, n_), sizes_(n_ + 2, n_) {}

  void run() {
    const bool upper = is_upper_triangular(given_),
               lower = is_upper_triangular(given_.transposed());
    if (upper && lower) {
      fill(T{});
      return set_exactly(result_, 0);
    }
    // Pivoting would spoil a lower triangle.
    if (lower) given_ = given_.transposed();
    copy(given_, power(1));
    const R largest = largest_part_in(power(1));
    if (std::isinf(largest)) return fill(rounded({NAN, NAN}));

    int squarings = 0;
    if (!choose()) {
      // From here no power up to the tenth can overflow.
      squarings = std::ilogb(largest) + std::bit_width<uint64_t>(n_) + 2 - kLargestExponent<T> / 11;
      scale_exactly(power(1), -squarings);
      choose();
    }
    squarings += halvings_;
    approximate();

    Matrix<T> x = part(0), other = part(1);
    for (int left = squarings;; --left) {
      if (upper || lower) set_exactly(x, left);
      if (left == 0) break;
      multiply(other, Update::set, x, x);
      std::swap(x, other);
    }
    copy(lower ? x.transposed() : x, result_);
  }

 private:
  Matrix<T> part(int64_t number) const { return room_.block(number * n_, 0, n_, n_); }
  // 1, 2, 4 or 6.
  Matrix<T> power(int exponent) const { return part(exponent / 2); }

  static T rounded(Wide x) {
    if constexpr (kIsComplex<T>) {
      return {static_cast<R>(x.re), static_cast<R>(x.im)};
    } else {
      return static_cast<R>(x.re);
    }
  }

  void fill(T value) const { copy(Matrix<T>{&value, n_, n_, 0, 0}, result_); }

  // A triangular matrix's exponential is known on two diagonals, where squaring would lose digits.
  void set_exactly(const Matrix<T>& x, int halved) const {
    const auto at = [&](int64_t i, int64_t j) {
      const T element = given_(i, j);
      return Wide(std::ldexp(double{real_part(element)}, -halved),
                  std::ldexp(double{imaginary_part(element)}, -halved));
    };
    for (int64_t i = 0; i < n_; ++i) {
      x(i, i) = rounded(exp_of(at(i, i)));
      if (i > 0) x(i - 1, i) = rounded(corner_of_exp(at(i - 1, i - 1), at(i - 1, i), at(i, i)));
    }
  }

  // A row of `sizes_` becomes `weights` times the sizes of the elements of `a`, or else their sums.
  // It gives the largest.
  double weigh(const Matrix<T>& a, const R* weights, int64_t row) const {
    R* const sums = &sizes_(row, 0);
    std::fill_n(sums, n_, 0);
    for (int64_t i = 0; i < n_; ++i) {
      const R weight = weights == nullptr ? 1 : weights[i];
      for (int64_t j = 0; j < n_; ++j) sums[j] += weight * sum_of_part_sizes(a(i, j));
    }
    return largest_part_in(sizes_.block(row, 0, 1, n_));
  }
  double norm(const Matrix<T>& a) const { return weigh(a, nullptr, n_); }
  // At least the norm of `a` times the matrix that `norm` was last given.
  double norm_with(const Matrix<T>& a) const { return weigh(a, &sizes_(n_, 0), n_ + 1); }

  // Finds the powers, the degree and the halvings. False if something overflows.
  bool choose() {
    norm_ = norm(power(1));
    multiply(power(2), Update::set, power(1), power(1));
    const double second = norm(power(2));
    if (std::isinf(norm_ + second)) return false;
    if (halvings(second, 2, kPades[0]) == 0 && settle(kPades[0], 0)) return true;

    multiply(power(4), Update::set, power(2), power(2));
    const double fourth = norm(power(4)), eighth = norm_with(power(4));
    if (std::isinf(fourth + eighth)) return false;
    if (halvings(fourth, 4, kPades[1]) == 0 &&
        halvings(std::min(fourth * second, 1.0), 6, kPades[1]) == 0 && settle(kPades[1], 0))
      return true;

    multiply(power(6), Update::set, power(4), power(2));
    const double sixth = norm(power(6)), tenth = norm_with(power(4));
    if (std::isinf(sixth + tenth)) return false;
    if (halvings(sixth, 6, kPades[2]) + halvings(eighth, 8, kPades[2]) == 0 && settle(kPades[2], 0))
      return true;
    const Pade& last = kPades[3];
    settle(last, std::max(halvings(eighth, 8, last),
                          std::min(halvings(sixth, 6, last), halvings(tenth, 10, last))));
    return true;
  }

  // Halves further if powers that are small only by cancellation would leave too large an error,
  // which shows in the powers of the elements' sizes. True if the matrix need not be halved at all.
  bool settle(const Pade& pade, int at_least) {
    pade_ = &pade;
    halvings_ = at_least;
    const int order = 2 * pade.degree;
    const double allowed = pade.error / (std::numeric_limits<R>::epsilon() / 2);
    // The norm's own power is often a good enough bound.
    int exponent = 0;
    const double fraction = std::frexp(norm_, &exponent);
    double ratio = allowed;
    for (int done = 0; done < order; ++done) ratio *= fraction;
    if (halvings(ratio, exponent * order, order) <= halvings_) return halvings_ == 0;

    const Matrix<R> sizes = sizes_.block(0, 0, n_, n_);
    Matrix<R> sums = sizes_.block(n_, 0, 1, n_), next = sizes_.block(n_ + 1, 0, 1, n_);
    const Matrix<T> a = power(1);
    for (int64_t i = 0; i < n_; ++i) {
      sums(0, i) = 1;
      for (int64_t j = 0; j < n_; ++j) sizes(i, j) = modulus(a(i, j));
    }
    ratio = allowed / fraction;
    exponent = -exponent;
    for (int done = 0; done <= order; ++done) {
      multiply(next, Update::set, sums, sizes);
      const R growth = largest_part_in(next);
      if (growth < std::numeric_limits<R>::min()) return halvings_ == 0;
      for (int64_t j = 0; j < n_; ++j) sums(0, j) = next(0, j) * (1 / growth);
      int more = 0;
      ratio *= std::frexp(double{growth}, &more);
      exponent += more;
    }
    halvings_ = std::max(halvings_, halvings(ratio, exponent, order));
    return halvings_ == 0;
  }

  // sum = terms[0] I + terms[2] A^2 + ..., up to the power `most`. The first may be left out.
  void combine(const Matrix<T>& sum, const double* terms, int most, bool with_identity) const {
    T factors[3];
    for (int at = 0; at < most / 2; ++at) factors[at] = static_cast<R>(terms[2 * at + 2]);
    const auto accumulate = column_kernels<T>().accumulate;
    for (int64_t i = 0; i < n_; ++i) {
      T* const row = &sum(i, 0);
      std::fill_n(row, n_, T{});
      accumulate({&power(2)(i, 0), n_, most / 2, n_ * room_.row_stride}, factors, row);
      if (with_identity) row[i] += static_cast<R>(terms[0]);
    }
  }

  // Every other term of p, as a polynomial in A^2.
  void evaluate(const Matrix<T>& sum, const double* terms) const {
    combine(sum, terms, std::min(pade_->degree - 1, 6), true);
    if (pade_->degree <= 7) return;
    combine(part(6), terms + 6, 6, false);
    multiply(sum, Update::add, power(6), part(6));
  }

  // Leaves p(A) / p(-A) in the first part, as I + 2 odd / (even - odd).
  void approximate() const {
    if (halvings_ > 0) {
      for (const int exponent : {1, 2, 4, 6}) scale_exactly(power(exponent), -exponent * halvings_);
    }
    const Matrix<T> even = part(4), odd = part(6);
    evaluate(even, pade_->terms.data());
    evaluate(part(5), pade_->terms.data() + 1);
    multiply(odd, Update::set, power(1), part(5));
    for (int64_t i = 0; i < n_; ++i)
      for (int64_t j = 0; j < n_; ++j) even(i, j) -= odd(i, j);

    static const Op& solver = op_named("solve");
    const DType dtype = kIsComplex<T> ? complex_dtype(dtype_of<R>()) : dtype_of<R>();
    const auto view = [&](const Matrix<T>& a) {
      return View(reinterpret_cast<std::byte*>(a.data), dtype, {n_, n_}, {a.row_stride, 1});
    };
    const View operands[] = {view(even), view(odd)};
    unless_small<solve>({solver, kNoAttributes, operands, view(result_)});
    const Matrix<T> x = part(0);
    for (int64_t i = 0; i < n_; ++i) {
      for (int64_t j = 0; j < n_; ++j) x(i, j) = result_(i, j) * R{2};
      x(i, i) += R{1};
    }
  }

  int64_t n_;
  Matrix<T> given_, result_;
  OwnedMatrix<T> room_;   // four powers and three sums
  OwnedMatrix<R> sizes_;  // a matrix and two rows
  double norm_ = 0;
  const Pade* pade_ = nullptr;
  int halvings_ = 0;
};

}  // namespace

void expm(const Call& call) {
  with_inexact_type(call.output.dtype, [&]<class T>(T) {
    for_each_matrix(call, [&](int64_t number) {
      Exponential<T>(matrix_at<T>(call.inputs[0], number), matrix_at<T>(call.output, number)).run();
    });
  });
}

}  // namespace ndb::cpu::linalg
