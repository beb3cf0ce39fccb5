// Each op on a stack of small matrices, a vector's worth at a time.
#include "cpu/simd/bulges.h"
#include "cpu/simd/install.h"
#include "cpu/simd/lane_elimination.h"
#include "cpu/simd/lane_jacobi.h"
#include "ops/math/log_reduction.h"

namespace ndb::cpu::NDB_ISA {
namespace in_lanes {
namespace {

// Each function does one group, and gives the lanes that it refuses.
template <class V>
struct Ops {
  using Refused = Mask<V>;
  using Own = LaneMatrix<V>;

  static Refused cholesky(const SmallCall& call, Group group) {
    const Own a(call.inputs[0], group);
    V scale;
    const bool is_scaled = lift_triangle<V>(a, /*lower=*/true, scale);
    const Refused refused = factor_cholesky<V>(a);
    if (is_scaled) multiply_all<V>(a, 1 / sqrt(scale));
    clear_below_diagonal(a.transposed());
    store_group(a.data, group, call.results[0]);
    return refused;
  }

  static Refused lu(const SmallCall& call, Group group) {
    const Own rows(call.inputs[0].rows, 1);
    const Eliminated<V> factors = factor_with_rows(call, group, rows);
    const Own& a = factors.a;
    for (int64_t i = 0; factors.is_scaled && i < a.rows; ++i)
      for (int64_t j = i; j < a.columns; ++j) a(i, j) /= factors.scale;
    store_group(a.data, group, call.results[0]);
    store_group<V, int64_t>(rows.data, group, call.results[1]);
    return Refused{};
  }

  static Refused inv(const SmallCall& call, Group group) {
    const Own rows(call.inputs[0].rows, 1), permutation(rows.rows, rows.rows);
    const Eliminated<V> factors = factor_with_rows(call, group, rows);
    const Own& a = factors.a;
    const V scale = factors.scale;
    V* element = permutation.data;
    for (int64_t i = 0, n = a.rows; i < n; ++i) {
      V ahead = rows.data[i];
      for (int64_t j = 0; j < n; ++j, ahead -= 1) *element++ = select(ahead == 0, scale, V{});
    }
    substitute<V>(a, permutation, /*lower=*/true, /*unit=*/true);
    return solve_upper(a, permutation, group, call.results[0]);
  }

  static Refused solve(const SmallCall& call, Group group) {
    const Own b(call.inputs[1].rows, call.inputs[1].columns);
    const Eliminated<V> factors(call.inputs[0], group, b, Lower::applied,
                                [&] { load_group(call.inputs[1], group, b.data); });
    return solve_upper(factors.a, b, group, call.results[0]);
  }

  static Refused solve_triangular(const SmallCall& call, Group group) {
    const Own a(call.inputs[0], group), b(call.inputs[1], group);
    V scale;
    if (!call.unit && lift_triangle<V>(a, call.lower, scale)) multiply_all<V>(b, scale);
    const Refused refused = substitute<V>(a, b, call.lower, call.unit);
    store_group(b.data, group, call.results[0]);
    return refused;
  }

  static Refused det(const SmallCall& call, Group group) {
    const Determinant<V> det(call.inputs[0], group);
    const V limit = splat<V>(2 * kExponentBias<V> - 4);
    const V size =
        scale_widely(det.size.significand, at_most(at_least(det.size.exponent, -limit), limit));
    const V value = select(det.is_ordinary(), det.sign * size, det.sign);
    store_group(&value, group, call.results[0]);
    return Refused{};
  }

  static Refused slogdet(const SmallCall& call, Group group) {
    const Determinant<V> det(call.inputs[0], group);
    const V sign = at_most(at_least(det.sign, splat<V>(-1)), splat<V>(1));
    const V logarithm = select(det.is_ordinary(), LogReduction<V>(det.size).natural(),
                               select(sign == 0, -infinity<V>(), abs(det.sign)));
    store_group(&sign, group, call.results[0]);
    store_group(&logarithm, group, call.results[1]);
    return Refused{};
  }

  template <bool kWithQ>
  static Refused qr(const SmallCall& call, Group group) {
    const Own a(call.inputs[0], group), q(a.rows, kWithQ ? call.results[0].elements / a.rows : 0);
    factor_qr<V>(a, q);
    if (kWithQ) store_group(q.data, group, call.results[0]);
    store_group(a.data, group, call.results[kWithQ ? 1 : 0]);
    return Refused{};
  }

  template <bool kWithVectors>
  static Refused eigh(const SmallCall& call, Group group) {
    const Own a(call.inputs[0], group), vectors(kWithVectors ? a.rows : 0, a.rows);
    V values[kLongestSmallSide];
    const Refused refused = diagonalize<V>(a, values, vectors);
    store_group(values, group, call.results[0]);
    if (kWithVectors) store_group(vectors.data, group, call.results[1]);
    return refused;
  }

  template <bool kWithVectors>
  static Refused svd(const SmallCall& call, Group group) {
    const Own a(call.inputs[0], group);
    const Own u(kWithVectors ? a.rows : 0, kWithVectors ? call.results[0].elements / a.rows : 0);
    const Own vh(call.results[2].elements / a.columns, kWithVectors ? a.columns : 0);
    V values[kLongestSmallSide];
    const Refused refused = a.rows >= a.columns
                                ? orthogonalize<V>(a, u, values, vh.transposed())
                                : orthogonalize<V>(a.transposed(), vh.transposed(), values, u);
    store_group(values, group, call.results[kWithVectors ? 1 : 0]);
    if (kWithVectors) {
      fix_signs<V>(std::min(a.rows, a.columns), vh.transposed(), u);
      store_group(u.data, group, call.results[0]);
      store_group(vh.data, group, call.results[2]);
    }
    return refused;
  }

 private:
  static Eliminated<V> factor_with_rows(const SmallCall& call, Group group, const Own& rows) {
    return {call.inputs[0], group, rows, Lower::kept, [&] {
              for (int64_t i = 0; i < rows.rows; ++i) rows.data[i] = splat<V>(i);
            }};
  }

  static Refused solve_upper(const Own& a, const Own& b, Group group, SmallResult result) {
    const Refused refused = substitute<V>(a, b, /*lower=*/false, /*unit=*/false);
    store_group(b.data, group, result);
    return refused;
  }
};

template <class V>
[[gnu::noinline]] int64_t run_groups(Mask<V> (*op)(const SmallCall&, Group), const SmallCall& call,
                                     int64_t begin, int64_t end) {
  constexpr int64_t kCount = kLanes<Element<V>>;
  for (; begin < end; begin += kCount) {
    const Mask<V> refused = op(call, {begin, std::min(end - begin, kCount)});
    if (!any<V>(refused)) continue;
    int lane = 0;
    while (refused[lane] == 0) ++lane;
    return begin + lane;
  }
  return end;
}

template <class V, auto kOp>
int64_t kernel(const SmallCall& call, int64_t begin, int64_t end) {
  return run_groups<V>(kOp, call, begin, end);
}

template <class V>
constexpr SmallMatrixKernels kKernels{
    .cholesky = kernel<V, Ops<V>::cholesky>,
    .inv = kernel<V, Ops<V>::inv>,
    .det = kernel<V, Ops<V>::det>,
    .slogdet = kernel<V, Ops<V>::slogdet>,
    .lu = kernel<V, Ops<V>::lu>,
    .solve = kernel<V, Ops<V>::solve>,
    .solve_triangular = kernel<V, Ops<V>::solve_triangular>,
    .qr = kernel<V, Ops<V>::template qr<true>>,
    .qr_r = kernel<V, Ops<V>::template qr<false>>,
    .eigh = kernel<V, Ops<V>::template eigh<true>>,
    .eigvalsh = kernel<V, Ops<V>::template eigh<false>>,
    .svd = kernel<V, Ops<V>::template svd<true>>,
    .svdvals = kernel<V, Ops<V>::template svd<false>>,
    .chase = {chase<Element<V>>, chase<Complex<Element<V>>>},
};

}  // namespace
}  // namespace in_lanes

void install_small_matrices(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.small_matrices = &in_lanes::kKernels<Vector<T>>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
