// Random draws. An element takes the same words as on the CPU, so a seed gives the same numbers.
#define NDB_WITHOUT_FMA

#include "cuda/library/elements.h"
#include "ops/random/discrete.h"
#include "ops/random/rejection.h"

namespace ndb::cuda {
namespace {

using Kind = DrawJob::Kind;

__device__ __forceinline__ random::State state_of(const DrawJob& job) {
  return {job.state[0], job.state[job.state_stride]};
}

__device__ __forceinline__ bool passes(const DrawJob& job, bool accepted) {
  if (!accepted && job.fault != nullptr) raise(job.fault, job.refusal);
  return accepted;
}

template <class T>
__device__ __forceinline__ random::Word<T> word_for(const DrawJob& job, int64_t at) {
  if constexpr (sizeof(T) == 8) {
    return random::word_at(state_of(job), at, 0);
  } else {
    return static_cast<uint32_t>(random::word_at(state_of(job), at / 2, 0) >> at % 2 * 32);
  }
}

template <class T>
struct DrawFloats {
  __device__ static void run(const DrawJob& job, int64_t at) {
    const T a = value_of<T>(job.parameters[0], at);
    const T b = value_of<T>(job.parameters[1], at);
    if (job.kind == Kind::uniform) {
      if (passes(job, random::Uniform::accepts(a, b)))
        as<T>(job.out)[at] = random::Uniform::apply(word_for<T>(job, at), a, b);
    } else if (passes(job, random::Normal::accepts(a, b))) {
      constexpr int64_t kApart = random::Normal::kPairDistance;
      const int64_t first = at / kApart % 2 == 0 ? at : at - kApart;
      const auto two =
          random::Normal::standard<T>(word_for<T>(job, first), word_for<T>(job, first + kApart));
      as<T>(job.out)[at] = a + (at == first ? two.first : two.second) * b;
    }
  }
};

struct DrawIntegers {
  __device__ static uint64_t up_to(const DrawJob& job, uint64_t largest, int64_t at) {
    return random::integer_up_to(largest, word_for<double>(job, at), state_of(job), at);
  }

  __device__ static uint64_t drawn(const DrawJob& job, int64_t at) {
    if (job.kind == Kind::places) return up_to(job, at, at);
    if (job.kind == Kind::integers) {
      const auto low = value_of<uint64_t>(job.parameters[0], at);
      const auto high = value_of<uint64_t>(job.parameters[1], at);
      if (!passes(job, job.bounds.accepts(low, high))) return 0;
      return low + up_to(job, job.bounds.distance(low, high), at);
    }
    const auto chance = value_of<double>(job.parameters[0], at);
    passes(job, random::Bernoulli::accepts(chance));
    return random::Bernoulli::apply(word_for<double>(job, at), chance) ? 1 : 0;
  }

  __device__ static void run(const DrawJob& job, int64_t at) {
    store(job.out, job.dtype, at, drawn(job, at));
  }
};

// A kernel of its own, since its registers would leave room for few threads of any other draw.
struct DrawPoisson {
  __device__ static void run(const DrawJob& job, int64_t at) {
    const auto mean = value_of<double>(job.parameters[0], at);
    if (passes(job, random::Poisson::accepts(mean)))
      store<uint64_t>(job.out, job.dtype, at, random::Poisson(mean)(state_of(job), at));
  }
};

// One element of a draw that is made in float64.
struct WideDraw {
  const DrawJob& job;
  int64_t at;

  __device__ random::Block<uint64_t> block(uint64_t attempt) const {
    return random::block_at(state_of(job), at, attempt);
  }

  template <class Distribution>
  __device__ double accepted(uint64_t attempt, double a, double b = 0) const {
    for (;; attempt += 2) {
      const double drawn = Distribution::attempt(block(attempt), a, b);
      if (drawn != random::kRejectedAttempt) return drawn;
    }
  }

  __device__ double value(double a, double b) const {
    using namespace random;
    if (job.kind == Kind::exponential) {
      if (!passes(job, Normal::accepts(a, a))) return 0;
      return -log_of_uniform<double>(word_for<double>(job, at)) * a;
    }
    if (job.kind == Kind::binomial)
      return passes(job, Binomial::accepts(a, b)) ? accepted<Binomial>(kFirstVariate, a, b) : 0;
    const bool is_valid = job.kind == Kind::gamma  ? Gamma::accepts(a, b)
                          : job.kind == Kind::beta ? Beta::accepts(a, b)
                                                   : Student::accepts(a);
    if (!passes(job, is_valid)) return 0;
    const double shape = job.kind == Kind::student ? Student::shape(a) : a;
    const double first = accepted<Gamma>(kFirstVariate, shape);
    if (job.kind == Kind::gamma) return first * Gamma::factor(block(0).low, a) * b;
    if (job.kind == Kind::beta) {
      const double ratio = accepted<Gamma>(kSecondVariate, b) / first;
      return 1 / (1 + ratio * Beta::ratio_of_factors(block(0), a, b));
    }
    return Student::unfactored(block(kSecondVariate), shape, first) *
           Gamma::factor(block(0).low, shape, -0.5);
  }

  __device__ static void run(const DrawJob& job, int64_t at) {
    const double drawn = WideDraw{job, at}.value(value_of<double>(job.parameters[0], at),
                                                 value_of<double>(job.parameters[1], at));
    if (job.dtype == DType::int64) as<int64_t>(job.out)[at] = static_cast<int64_t>(drawn);
    if (job.dtype == DType::float32) as<float>(job.out)[at] = static_cast<float>(drawn);
    if (job.dtype == DType::float64) as<double>(job.out)[at] = drawn;
  }
};

// Step i of the CPU's shuffle moves what is at places[i] to i, and puts i there. So a position
// holds the last step that picked it or, if none did, what its own step moved there.
struct Shuffle {
  __device__ static void run(const ShuffleJob& job, int64_t at) {
    for (int64_t place = at, before = job.count;; before = place, place = job.places[place]) {
      const int64_t last =
          first_failing(job.count,
                        [&](int64_t middle) {
                          const int64_t found = job.sorted_places[middle];
                          return found < place ||
                                 (found == place && job.sorted_steps[middle] < before);
                        }) -
          1;
      if (last < 0 || job.sorted_places[last] != place) continue;
      job.out[at] = job.sorted_steps[last];
      return;
    }
  }
};

}  // namespace

void perform(Context& context, const DrawJob& job) {
  if (job.kind > Kind::places) return for_each<WideDraw>(context, job, job.count);
  if (job.kind == Kind::poisson) return for_each<DrawPoisson>(context, job, job.count);
  if (!is_float(job.dtype)) return for_each<DrawIntegers>(context, job, job.count);
  with_float_type(
      job.dtype, [&](auto zero) { for_each<DrawFloats<decltype(zero)>>(context, job, job.count); });
}

void perform(Context& context, const ShuffleJob& job) {
  for_each<Shuffle>(context, job, job.count);
}

}  // namespace ndb::cuda
