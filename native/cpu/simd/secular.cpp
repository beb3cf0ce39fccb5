// Solves secular equations with a root in each lane, so that no sum depends on a vector's width.
#include "cpu/simd/secular.h"

#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA::secular {
namespace {

using V = Doubles;
using Mask = lanes::Mask<V>;
using lanes::abs;
using lanes::fma;
constexpr int kWidth = kLanes<double>;

// A root takes about five. Bisection alone would need no more than this.
constexpr int kMostSteps = 400;

NDB_LANE V all(double x) { return lanes::splat<V>(x); }
NDB_LANE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// The roots or the poles in a vector. Lanes past the last one repeat it.
struct Numbers {
  NDB_LANE V in(const double* values, int shift = 0) const {
    V found{};
#pragma GCC unroll 8
    for (int lane = 0; lane < kWidth; ++lane)
      found[lane] = values[least(first + lane, last) + shift];
    return found;
  }
  NDB_LANE V themselves() const {
    V found{};
#pragma GCC unroll 8
    for (int lane = 0; lane < kWidth; ++lane) found[lane] = lane;
    return lanes::at_most(found + static_cast<double>(first), all(static_cast<double>(last)));
  }
  NDB_LANE void store(double* to, V values) const {
    store_first(to + first, least(kWidth, last + 1 - first), values);
  }

  int64_t first, last;
};

template <class Body>
NDB_LANE void for_each_vector_of(const SecularEquation& equation, int64_t first, const Body& body) {
  for (int64_t at = first; at < least(first + kSecularGroup, equation.size); at += kWidth)
    body(Numbers{at, equation.size - 1});
}

NDB_LANE V gap(bool squared, V a, V b) { return squared ? (a - b) * (a + b) : a - b; }

// The terms of the poles on one side of the roots, and their derivative.
struct Side {
  NDB_LANE void add(V weight, V quotient) {
    sum = fma(weight, quotient, sum);
    slope = fma(quotient, quotient, slope);
  }
  V sum{}, slope{};
};

// Each side is summed from its far end, where the terms are small. `lower` has the poles that end
// the first side.
NDB_LANE void evaluate(const SecularEquation& equation, Numbers lower, V origin, V offset,
                       Side& below, Side& above) {
  const auto quotient = [&](int64_t at) __attribute__((always_inline)) {
    return equation.weights[at] / (gap(equation.squared, all(equation.poles[at]), origin) - offset);
  };
  const int64_t begin = least(lower.first, lower.last) + 1;
  const int64_t end = least(lower.first + kWidth - 1, lower.last) + 1;
  const V numbers = lower.themselves();
  for (int64_t at = 0; at < begin; ++at) below.add(all(equation.weights[at]), quotient(at));
  V between[kWidth];
  for (int64_t at = begin; at < end; ++at) {
    between[at - begin] = quotient(at);
    below.add(all(equation.weights[at]),
              numbers >= static_cast<double>(at) ? between[at - begin] : V{});
  }
  for (int64_t at = equation.size - 1; at >= end; --at)
    above.add(all(equation.weights[at]), quotient(at));
  for (int64_t at = end - 1; at >= begin; --at) {
    above.add(all(equation.weights[at]),
              numbers < static_cast<double>(at) ? between[at - begin] : V{});
  }
}

// The root of c - s / x + t / (far - x), which has this value at `offset`, and whose two fractions
// have these slopes there. It lies between the two poles, or else beyond them.
NDB_LANE V root_of_model(V offset, V value, V near_slope, V far_slope, V far, Mask is_beyond) {
  const V s = offset * offset * near_slope;
  const V far_term = (far - offset) * far_slope;
  const V rest = fma(offset, near_slope, value);
  const V c = rest - far_term, a = fma(far, rest, s) - offset * far_term, b = s * far;
  const V radical = lanes::sqrt(abs(a * a - 4 * b * c));
  const V signed_radical = is_beyond ? -radical : radical;
  const Mask agrees = (a > 0) ^ is_beyond;
  return (agrees ? 2 * b : a - signed_radical) / (agrees ? a + signed_radical : 2 * c);
}

// Li's hybrid of two rational models, kept within a bracket. The "middle way" gives each of the two
// poles the slope of its whole side. The "fixed weight" one gives the nearer pole only its own.
NDB_LANE bool solve_vector(const SecularEquation& equation, Numbers roots) {
  const Numbers lower{roots.first, roots.last - 1};
  const V low_pole = lower.in(equation.poles), high_pole = lower.in(equation.poles, 1);
  const V width = gap(equation.squared, high_pole, low_pole);
  const Mask is_last = roots.themselves() == static_cast<double>(roots.last);
  double reach = 0;
  if (roots.first + kWidth > roots.last) {
    for (int64_t at = 0; at < equation.size; ++at)
      reach += equation.weights[at] * equation.weights[at];
  }

  V origin = is_last ? high_pole : low_pole, offset = is_last ? all(reach) : width * 0.5;
  V low{}, high = 2 * offset, weight{}, previous{};
  Mask from_above = is_last, is_fixed{}, is_done{};
  for (int step = 0; step < kMostSteps && lanes::any<V>(~is_done); ++step) {
    Side below, above;
    evaluate(equation, lower, origin, offset, below, above);
    const V value = 1 + below.sum + above.sum;
    if (step == 0) {  // the sign at the midpoint tells which pole is nearer
      const Mask moves = (value < 0) & ~is_last;
      from_above |= moves;
      origin = moves ? high_pole : origin;
      offset = moves ? -offset : offset;
      high = moves ? V{} : high;
      weight = from_above ? lower.in(equation.weights, 1) : lower.in(equation.weights);
    }
    low = value < 0 ? offset : low;
    high = value < 0 ? high : offset;
    is_done |= abs(value) <= 0x1p-52 * (1 + abs(below.sum) + abs(above.sum));
    is_fixed ^= (value * previous > 0) & (abs(value) > 0.1 * abs(previous));
    previous = value;

    const V near_side = from_above ? above.slope : below.slope;
    const V far_side = from_above ? below.slope : above.slope;
    const V own = weight / offset;
    const V near_slope = is_fixed ? own * own : near_side;
    const V next = root_of_model(offset, value, near_slope,
                                 far_side + lanes::at_least(near_side - near_slope, V{}),
                                 from_above ? -width : width, is_last);
    // No pole is nearer than the origin, so the next error is about the square of this step.
    const Mask is_close = abs(next - offset) <= 0x1p-28 * abs(offset);
    const Mask is_inside = (next > low) & (next < high);
    offset = is_done ? offset : (is_close | is_inside) ? next : (low + high) * 0.5;
    if (equation.size == 2) is_done |= is_inside;  // the model is exact
    is_done |= is_close | (high - low <= 0x1p-51 * abs(offset));
  }
  roots.store(equation.origins, origin);
  roots.store(equation.offsets, offset);
  return !lanes::any<V>(~is_done);
}

}  // namespace

bool solve(const SecularEquation& equation, int64_t first) {
  if (equation.size == 1) {
    equation.origins[0] = equation.poles[0];
    equation.offsets[0] = equation.weights[0] * equation.weights[0];
    return true;
  }
  bool converged = true;
  for_each_vector_of(equation, first,
                     [&](Numbers roots) { converged &= solve_vector(equation, roots); });
  return converged;
}

// Löwner's formula, as Gu and Eisenstat use it. The roots interlace the poles, so that no partial
// product is large or small.
void fit_weights(const SecularEquation& equation, int64_t first, double* weights) {
  for_each_vector_of(equation, first, [&](Numbers poles) {
    const V pole = poles.in(equation.poles);
    V product = all(1);
    for (int64_t at = 0; at < equation.size; ++at) {
      const V to_root =
          equation.offsets[at] - gap(equation.squared, pole, all(equation.origins[at]));
      const V to_pole = gap(equation.squared, all(equation.poles[at]), pole);
      product *= to_root / (to_pole == 0 ? all(1) : to_pole);
    }
    poles.store(weights, lanes::copysign(lanes::sqrt(abs(product)), poles.in(equation.weights)));
  });
}

void vectors(const SecularEquation& given, int64_t first, const double* const* rows,
             SecularVectors& out) {
  const SecularEquation equation = given;  // a local copy, which no store can alias
  for_each_vector_of(equation, first, [&](Numbers roots) {
    const V origin = roots.in(equation.origins), offset = roots.in(equation.offsets);
    const int64_t lane = roots.first - first;
    V right{}, left = all(1), products[2] = {};
    for (int64_t at = 0; at < equation.size; ++at) {
      const V pole = all(equation.poles[at]);
      const V element = equation.weights[at] / (gap(equation.squared, pole, origin) - offset);
      store(out.elements + at * kSecularGroup + lane, element);
      right = fma(element, element, right);
      left = fma(pole * element, pole * element, left);
      for (int row = 0; row < 2; ++row)
        products[row] = fma(all(rows[row][at]), element, products[row]);
    }
    const V scale = 1 / lanes::sqrt(right);
    store(out.scales[0] + lane, scale);
    store(out.scales[1] + lane, 1 / lanes::sqrt(left));
    for (int row = 0; row < 2; ++row) store(out.products[row] + lane, products[row] * scale);
  });
}

// By Sylvester's law, as many as the shifted matrix has negative pivots. An infinite one is
// harmless.
void count_below(const double* main, const double* next, int64_t size, const double* bounds,
                 double* counts) {
  constexpr int kTurns = 4;  // that hide a division's latency
  for (int first = 0; first < kCountedBounds; first += kTurns * kWidth) {
    V terms[kTurns] = {}, found[kTurns] = {};
    for (int64_t at = 0; at < size; ++at) {
#pragma GCC unroll 4
      for (int turn = 0; turn < kTurns; ++turn) {
        const V pivot = (main[at] - load(bounds + first + turn * kWidth)) - terms[turn];
        found[turn] += pivot < 0 ? all(1) : V{};
        terms[turn] = next[at] * (next[at] / (pivot == 0 ? all(0x1p-1022) : pivot));
      }
    }
    for (int turn = 0; turn < kTurns; ++turn) store(counts + first + turn * kWidth, found[turn]);
  }
}

}  // namespace ndb::cpu::NDB_ISA::secular
