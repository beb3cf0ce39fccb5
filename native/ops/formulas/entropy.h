// The logarithms that likelihoods and entropies are made of.
#pragma once

#include "ops/formulas/exponential.h"
#include "ops/math/out_of_line.h"

namespace ndb::lanes {

// ln(x / y) for x and y that are not negative, given x - y.
template <class V>
NDB_LANE V log_of_ratio(V x, V y, V difference) {
  const V excess = abs(difference) / at_most(x, y);
  const V result = copysign(LogReduction<V>::of_one_plus(excess).natural(), difference);
  const auto ordinary = (excess < infinity<V>()) & (at_most(x, y) > 0);
  if (!any<V>(!ordinary)) return result;
  return select(ordinary, result, out_of_line<Log>(x) - out_of_line<Log>(y));
}

struct Logit : Formula<1, Typing::floating> {
  static constexpr const char* name = "logit";
  template <class V>
  NDB_LANE static V apply(V p) {
    return log_of_ratio(p, 1 - p, p + p - 1);
  }
};

struct LogExpit : Formula<1, Typing::floating> {
  static constexpr const char* name = "log_expit";
  template <class V>
  NDB_LANE static V apply(V x) {
    const V excess = LogReduction<V>::of_one_plus(Exp::apply(-abs(x))).natural();
    return -(excess - at_most(x, V{}));
  }
};

// x times a logarithm of y, and 0 where x is.
template <class Logarithm>
struct TimesLog : Formula<2, Typing::floating> {
  template <class V>
  NDB_LANE static V apply(V x, V y) {
    return select((x == 0) & !is_nan(y), V{}, x * Logarithm::apply(y));
  }
};

struct Xlogy : TimesLog<Log> {
  static constexpr const char* name = "xlogy";
};

struct Xlog1py : TimesLog<Log1p> {
  static constexpr const char* name = "xlog1py";
};

struct Entr : Formula<1, Typing::floating> {
  static constexpr const char* name = "entr";
  template <class V>
  NDB_LANE static V apply(V x) {
    return select(x < 0, -infinity<V>(), Xlogy::apply(-x, x));
  }
};

struct RelEntr : Formula<2, Typing::floating> {
  static constexpr const char* name = "rel_entr";
  template <class V>
  NDB_LANE static V apply(V x, V y) {
    const V edge = select((x == 0) & (y >= 0), V{}, infinity<V>());
    const auto outside = ((x <= 0) & !is_nan(y)) | ((y <= 0) & !is_nan(x));
    return select(outside, edge, x * log_of_ratio(x, y, x - y));
  }
};

constexpr List<Logit, LogExpit, Xlogy, Xlog1py, Entr, RelEntr> kEntropy;

}  // namespace ndb::lanes
