// The series, continued fractions and uniform expansion of the incomplete gamma and beta functions.
#pragma once

#include "ops/math/out_of_line.h"

namespace ndb::lanes {

// Adds next(1), next(2), ... to `sum`, in each active lane until its own terms are within the
// tolerance. So no lane's result depends on how long the others take.
template <class V, class Terms>
NDB_LANE V sum_terms(V sum, Mask<V> active, double tolerance, Terms terms) {
  // None takes more than about 120.
  constexpr int kMostTerms = 400;
  for (int n = 1; n < kMostTerms && any<V>(active); n += 2) {
    const V first = terms.next(n);
    const V second = terms.next(n + 1);
    sum = select(active, sum + (first + second), sum);
    active = active & (abs(second) > abs(sum) * tolerance);
  }
  return sum;
}

// Steed's method: the differences between the convergents of a1 / (b1 + a2 / (b2 + ...)).
template <class V>
struct Convergents {
  V inverse;
  V difference;

  NDB_LANE Convergents(V a1, V b1) : inverse(1 / b1), difference(a1 * inverse) {}

  NDB_LANE V next(V a, V b) {
    const V share = a * inverse;
    inverse = 1 / (b + share);
    difference = difference * (-share * inverse);
    return difference;
  }
};

// The sum of x^n / ((a + 1) ... (a + n)) for n >= 0.
template <class V>
NDB_LANE V gamma_series(V a, V x, Mask<V> active, double tolerance) {
  struct Terms {
    V a, x, last;
    // Two at a time share a division.
    NDB_LANE V next(double n) {
      const V even = a + 2 * n;
      const V share = last * (x / (even * (even - 1)));
      last = share * x;
      return share * (even + x);
    }
  };
  return sum_terms(splat<V>(1), active, tolerance, Terms{a, x, splat<V>(1)});
}

// Legendre's fraction, which divides x^a e^-x / gamma(a) to give the upper tail.
template <class V>
NDB_LANE V gamma_fraction(V a, V x, Mask<V> active, double tolerance) {
  struct Terms {
    V a, gap;
    Convergents<V> convergents;
    NDB_LANE V next(double n) {
      return convergents.next((a - (n + 1)) * (n + 1), gap + (2 * n + 3));
    }
  };
  const V gap = x - a;
  const Convergents<V> first(a - 1, gap + 3);
  return sum_terms(gap + 1 + first.difference, active, tolerance, Terms{a, gap, first});
}

// DiDonato and Morris's fraction, which divides x^a (1 - x)^b / (a B(a, b)) to give the lower tail.
// `gap` is a - (a + b) x, which must not have cancelled.
template <class V>
NDB_LANE V beta_fraction(V a, V b, V x, V gap, Mask<V> active, double tolerance) {
  struct Terms {
    V a, b, x, gap;
    V inverse;  // of a + 2 n - 1
    V share;    // n (b - n) x over that
    Convergents<V> convergents;

    NDB_LANE V denominator(double n) {
      share = (b - n) * x * inverse * n;
      inverse = 1 / (a + (2 * n + 1));
      return fma((a + n) * inverse, fma(2 - x, splat<V>(n), gap + 1), share + n);
    }
    NDB_LANE V next(double n) {
      const V factor = (a + n) * inverse * ((a + b + n) * x);
      const V below = denominator(n + 1);
      return convergents.next(factor * share, below);
    }
  };
  const V inverse = 1 / (a + 1);
  Terms terms{a, b, x, gap, inverse, V{}, {V{}, splat<V>(1)}};
  const V below = terms.denominator(1);
  terms.convergents = {inverse * ((a + b) * x) * terms.share, below};
  return sum_terms(fma(gap + 1, inverse, terms.convergents.difference), active, tolerance, terms);
}

// The sum for n >= 1 of (p - z) (p - z / 2) ... (p - z / n) / (a + n).
template <class V>
NDB_LANE V alternating_series(V a, V p, V z, Mask<V> active, double tolerance) {
  struct Terms {
    V a, p, z, last;
    NDB_LANE V next(double n) {
      last = last * fma(z, splat<V>(-1 / n), p);
      return last / (a + n);
    }
  };
  return sum_terms(V{}, active, tolerance, Terms{a, p, z, splat<V>(1)});
}

// Temme's uniform expansion writes a tail as the integral of exp(-m eta^2 / 2) f(eta), where
// f = eta / w and eta d(eta) = w dw / (1 + skew w - spread w^2). These are the Taylor coefficients
// of f, which converge for |eta| up to 2 sqrt(pi).
template <class V, int Count>
struct UniformExpansion {
  V f[Count] = {};

  NDB_LANE constexpr UniformExpansion(V skew, V spread) {
    V u[Count] = {};  // those of w / eta
    V square{};       // the last two of u^2
    V earlier_square{};
    f[0] = u[0] = square = V{} + 1;
    for (int n = 1; n < Count; ++n) {
      const V next_square = (skew * u[n - 1] - spread * earlier_square) * (2.0 / (n + 2));
      earlier_square = square;
      square = next_square;
      V cross{};
      V product{};
      for (int k = 1; k < n; ++k) {
        cross = cross + u[k] * u[n - k];
        product = product + u[k] * f[n - k];
      }
      u[n] = (square - cross) * 0.5;
      f[n] = -(u[n] + product);
    }
  }

  // What integration by parts leaves of the upper tail beside an error function, in units of the
  // integrand's exponential over m.
  template <class Lanes>
  NDB_LANE Lanes remainder(Lanes eta, Lanes m) const {
    const Lanes inverse = 1 / m;
    Lanes sum{};
    Lanes next{};
    Lanes after_next{};
    for (int n = Count - 2; n >= 0; --n) {
      const Lanes coefficient = fma(after_next, inverse * (n + 2.0), f[n + 1] - Lanes{});
      after_next = next;
      next = coefficient;
      sum = fma(sum, eta, coefficient);
    }
    return sum;
  }
};

}  // namespace ndb::lanes
