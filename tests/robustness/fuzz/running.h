// What the fuzzers of programs and of scripts share.
#pragma once

#include <sys/time.h>

#include <csignal>
#include <cstdlib>

#include "ops/builder.h"

namespace ndb {

// Small whole numbers, which are mostly valid as indices and as parameters of draws.
inline Array made_up(const Type& type) {
  const Array numbers = new_array({DType::int64, type.shape});
  for (int64_t at = 0; at < numbers.count(); ++at) numbers.as<int64_t>()[at] = (at * 7 + 1) % 5 / 2;
  return copy_of(numbers, type.dtype);
}

inline bool same_values(const Array& a, const Array& b) {
  const Array both_nan =
      build::op<"logical_and">({build::op<"not_equal">({a, a}), build::op<"not_equal">({b, b})});
  const Array same =
      as_row_major(build::op<"logical_or">({build::op<"equal">({a, b}), both_nan}), DType::boolean);
  return a.type() == b.type() &&
         std::ranges::count(std::span(same.as<uint8_t>(), same.count()), 0) == 0;
}

template <class Action>
void unless_refused(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.status() == NDB_INTERNAL_ERROR) throw;
  }
}

// libFuzzer's own limit is on the clock, so on a busy machine it has to be long.
inline void abort_after_cpu_seconds(int seconds) {
  std::signal(SIGVTALRM, [](int) { std::abort(); });
  const itimerval timer{.it_interval = {}, .it_value = {.tv_sec = seconds, .tv_usec = 0}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace ndb
