// The drivers of QR, and of the Hermitian eigenvalue and singular value decompositions.
#include "core/thread_pool.h"
#include "cpu/linalg/columns.h"
#include "cpu/linalg/drivers.h"
#include "cpu/linalg/qr.h"
#include "cpu/linalg/spectrum.h"

namespace ndb::cpu::linalg {
namespace {

// By the values times `sign`. Equal ones keep their places, so a diagonal matrix keeps its order.
void sort(Spectrum& spectrum, double sign) {
  std::ranges::sort(spectrum.order, {},
                    [&](int64_t at) { return std::pair(sign * spectrum.values[at], at); });
}

// One matrix of a call.
template <class T>
struct Job {
  using R = RealOf<T>;

  Matrix<T> input() const { return matrix_at<T>(call.inputs[0], number); }
  const View& result(int at) const { return at == 0 ? call.output : call.more_outputs[at - 1]; }
  Matrix<T> output(int at) const { return matrix_at<T>(result(at), number); }
  bool wants_vectors() const { return !call.more_outputs.empty(); }

  R scale_for(R largest) const {
    if (!std::isfinite(largest)) refuse_matrix(call, number, "has a NaN or an infinity");
    return safe_scale(largest);
  }

  // Whether some rows or columns are far smaller than others, judging by a few elements. If none
  // are, a small value is mostly the rounding error of the reduction.
  bool seems_graded(Problem problem, R largest) const {
    const Matrix<T> a = input();
    const auto is_small = [&](T x) { return sum_of_part_sizes(x) < largest * R{0x1p-12}; };
    for (int64_t at = 0; at < std::min(a.rows, a.columns); ++at) {
      if (is_small(a(at, at)) || is_small(a(at, 0))) return true;
      if (problem == Problem::bidiagonal && is_small(a(0, at))) return true;
    }
    return false;
  }

  // It writes the values to one of the results: eigenvalues ascending, and the others descending.
  Spectrum solve(Problem problem, const Diagonals& diagonals, std::span<const Matrix<R>> bases,
                 R largest, int at) const {
    std::optional<Spectrum> spectrum = divide_and_conquer(problem, diagonals, bases);
    if (!spectrum) refuse_matrix(call, number, "has values that did not converge");
    if (seems_graded(problem, largest))
      refine_small_values(problem, diagonals, std::numeric_limits<R>::digits, *spectrum);
    sort(*spectrum, problem == Problem::bidiagonal ? -1 : 1);
    const R scale = safe_scale(largest);
    const View& out = result(at);
    const int axes = out.rank() - 1;
    R* values = out.as<R>() + offset_at(number, out.shape.first(axes), out.strides.first(axes));
    for (int64_t each = 0; each < out.shape[axes]; ++each)
      values[each * out.strides[axes]] =
          static_cast<R>(spectrum->values[spectrum->order[each]] / scale);
    return *std::move(spectrum);
  }

  const Call& call;
  int64_t number;
};

// Calls body(line) for lines of this length, which it goes through once.
template <class Body>
void for_each_line(int64_t count, int64_t length, const Body& body) {
  parallel_ranges(count, divide_up(length, 4), [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) body(line);
  });
}

template <class T>
Matrix<T> nothing() {
  return {nullptr, 0, 0, 1, 0};
}

// The columns of a real basis, in order.
template <class T>
void arrange(const Matrix<RealOf<T>>& basis, const Spectrum& spectrum, const Matrix<T>& out) {
  for_each_line(basis.columns, basis.rows, [&](int64_t column) {
    std::copy_n(&basis(0, spectrum.order[column]), basis.rows, &out(0, column));
  });
}

// Makes the first of a unit vector's largest elements real and positive. It gives the factor.
template <class T>
T fix_phase(T* x, int64_t length) {
  const ColumnKernels<T>& loops = column_kernels<T>();
  T* pivot = x;
  if constexpr (kIsComplex<T>) {
    pivot =
        std::ranges::max_element(x, x + length, {}, [](T y) { return y.re * y.re + y.im * y.im; });
  } else {
    const T largest = loops.largest(x, length);
    while (std::abs(*pivot) < largest) ++pivot;
  }
  const RealOf<T> size = modulus(*pivot);
  const T factor = conjugate(*pivot) / size;
  if (factor != T{1}) loops.scale(x, length, factor);
  *pivot = size;
  return factor;
}

template <class T>
void decompose_qr(const Job<T>& job) {
  const Matrix<T> a = job.input(), r = job.output(job.wants_vectors() ? 1 : 0);
  const Workspace<T> triangle(r.rows, r.columns);
  if (a.columns == 0) return set_diagonal(job.output(0).transposed(), 1);
  // Products with reflectors square nothing, and scaling far down would lose a small column.
  using R = RealOf<T>;
  const R largest = largest_part_in(a);
  const R scale = largest > std::numeric_limits<R>::max() * R{0x1p-24}
                      ? R{0x1p-24}
                      : std::max(safe_scale(largest), R{1});
  const int64_t shorter = std::min(a.rows, a.columns);
  const QR<T> qr(a, scale, triangle.block(0, 0, shorter, a.columns), r.rows == shorter);
  if (r.rows > shorter) set_diagonal(corner<T>(triangle, shorter, 0), 0);
  rescale(triangle, 1 / scale);
  copy<T>(triangle, r);
  if (job.wants_vectors()) qr.expand(nothing<T>(), job.output(0));
}

template <class T>
void decompose_hermitian(const Job<T>& job) {
  using R = RealOf<T>;
  const int64_t n = job.input().rows;
  const Workspace<T> a(n, n), taus(n, 1);
  copy<T>(job.input(), a);
  R largest = 0;
  for (int64_t at = 0; at < n; ++at) {
    a(at, at) = real_part(a(at, at));
    largest = std::max(largest, largest_part_in(a.block(at, at, n - at, 1)));
  }
  const R scale = job.scale_for(largest);
  rescale(a, scale);
  const Diagonals diagonals = tridiagonalize(a, taus.data);
  if (!job.wants_vectors()) return void(job.solve(Problem::tridiagonal, diagonals, {}, largest, 0));

  const Workspace<R> basis(n, n);
  const std::array<Matrix<R>, 1> bases{basis};
  const Spectrum spectrum = job.solve(Problem::tridiagonal, diagonals, bases, largest, 0);
  const Workspace<T> vectors(n, n);
  arrange(basis, spectrum, vectors);
  Reflectors<T>{a.block(1, 0, n - 1, n - 1), taus.data}.apply(corner<T>(vectors, 1, 0), n - 1);
  for_each_line(n, n, [&](int64_t column) { fix_phase(&vectors(0, column), n); });
  copy<T>(vectors, job.output(1));
}

// Both are row-major.
template <class T>
void fix_phases(const Matrix<T>& u, const Matrix<T>& vh) {
  const int64_t count = std::min(u.columns, vh.rows);
  std::vector<T> factors(count);
  for_each_line(count, vh.columns,
                [&](int64_t at) { factors[at] = conjugate(fix_phase(&vh(at, 0), vh.columns)); });
  for_each_line(u.rows, count, [&](int64_t row) {
    T* elements = &u(row, 0);
    for (int64_t at = 0; at < count; ++at) elements[at] = elements[at] * factors[at];
  });
}

// A wide matrix is decomposed as its transpose, and a tall one as its R.
template <class T>
void decompose_singular(const Job<T>& job) {
  using R = RealOf<T>;
  const bool is_wide = job.input().rows < job.input().columns;
  const auto upright = [&](const Matrix<T>& x) { return is_wide ? x.transposed() : x; };
  const Matrix<T> given = upright(job.input());
  const Matrix<T> left = job.wants_vectors() ? upright(job.output(is_wide ? 2 : 0)) : nothing<T>();
  const int64_t n = given.columns;
  if (n == 0) return set_diagonal(is_wide ? left : left.transposed(), 1);

  const R largest = largest_part_in(given), scale = job.scale_for(largest);
  const bool is_tall = 2 * given.rows >= (job.wants_vectors() ? 4 : 3) * n;
  const Workspace<T> a(is_tall ? n : given.rows, n), right_reflectors(n - 1, n - 1), taus(n, 2);
  std::optional<QR<T>> qr;
  if (is_tall) {
    qr.emplace(given, scale, a, left.columns <= n);
  } else {
    copy<T>(given, a);
    rescale(a, scale);
  }
  const Reflectors<T> q{a, &taus(0, 0)}, p{right_reflectors, &taus(0, 1)};
  const Diagonals diagonals = bidiagonalize(q, p);
  if (!job.wants_vectors()) return void(job.solve(Problem::bidiagonal, diagonals, {}, largest, 0));

  const Workspace<R> both(n, 2 * n);
  const std::array bases{both.block(0, 0, n, n), both.block(0, n, n, n)};
  const Spectrum spectrum = job.solve(Problem::bidiagonal, diagonals, bases, largest, 1);
  const Workspace<T> vectors(n, n);
  arrange(bases[0], spectrum, vectors);
  p.apply(corner<T>(vectors, 1, 0), n - 1);
  copy<T>(adjoint(vectors), upright(job.output(is_wide ? 0 : 2)));
  arrange(bases[1], spectrum, vectors);
  if (qr) {
    q.apply(vectors, n);
    qr->expand(vectors, left);
  } else {
    expand(q, vectors, left);
  }
  fix_phases(job.output(0), job.output(2));
}

template <class Body>
void for_each_job(const Call& call, const Body& body) {
  with_inexact_type(call.inputs[0].dtype, [&]<class T>(T) {
    for_each_matrix(call, [&](int64_t number) { body(Job<T>{call, number}); });
  });
}

}  // namespace

void qr(const Call& call) {
  for_each_job(call, [](const auto& job) { decompose_qr(job); });
}
void eigh(const Call& call) {
  for_each_job(call, [](const auto& job) { decompose_hermitian(job); });
}
void svd(const Call& call) {
  for_each_job(call, [](const auto& job) { decompose_singular(job); });
}

// These differ only in having one result.
void qr_r(const Call& call) { qr(call); }
void eigvalsh(const Call& call) { eigh(call); }
void svdvals(const Call& call) { svd(call); }

}  // namespace ndb::cpu::linalg
