// Random draws. A run's words are made first, a block in each lane, and then become numbers.
#define NDB_WITHOUT_FMA

#include "cpu/simd/flags.h"
#include "cpu/simd/install.h"
#include "cpu/simd/integer_lanes.h"
#include "ops/random/discrete.h"
#include "ops/random/rejection.h"

namespace ndb::cpu::NDB_ISA {
namespace {

using Words = Vector<uint64_t>;

// Compilers do not see that the high halves are of no account.
// NOLINTBEGIN(portability-simd-intrinsics)
struct LowHalfProducts {
  NDB_LANE static Words of(Words x, uint32_t factor) {
#ifdef __AVX512F__
    return Words(_mm512_maskz_mul_epu32(-1, __m512i(x), _mm512_set1_epi64(factor)));
#elif defined(__AVX2__)
    return Words(_mm256_mul_epu32(__m256i(x), _mm256_set1_epi64x(factor)));
#elif defined(__x86_64__)
    return Words(_mm_mul_epu32(__m128i(x), _mm_set1_epi64x(factor)));
#else
    return Words(vmull_n_u32(vmovn_u64(uint64x2_t(x)), factor));
#endif
  }

  template <class Half>
  NDB_LANE static lanes::Pair<Half> of(lanes::Pair<Half> x, uint32_t factor) {
    return {of(x.first, factor), of(x.second, factor)};
  }
};
// NOLINTEND(portability-simd-intrinsics)

template <int... Lane>
NDB_LANE void store_blocks(uint64_t* to, Words low, Words high,
                           std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int kCount = sizeof...(Lane);
  store(to, __builtin_shufflevector(low, high, (Lane / 2 + Lane % 2 * kCount)...));
  store(to + kCount,
        __builtin_shufflevector(low, high, ((kCount + Lane) / 2 + Lane % 2 * kCount)...));
}

// The first attempt's blocks from `first` on, as 64-bit words.
[[gnu::noinline]] void fill_blocks(random::State state, uint64_t first, int64_t count,
                                   uint64_t* to) {
  constexpr int kCount = kLanes<uint64_t>;
  constexpr auto kEachLane = std::make_integer_sequence<int, kCount>{};
  Words lane_numbers;
  for (int lane = 0; lane < kCount; ++lane) lane_numbers[lane] = lane;
  auto positions = lanes::pair_of(lane_numbers, lane_numbers + kCount) + first;
  for (; count > 0; count -= 2 * kCount, to += 4 * kCount, positions = positions + 2 * kCount) {
    const auto [low, high] = random::philox<LowHalfProducts>(state, positions);
    store_blocks(to, low.first, high.first, kEachLane);
    store_blocks(to + 2 * kCount, low.second, high.second, kEachLane);
  }
}

// The words of a run, each as wide as T, up to the end of the last vector.
template <class T>
class RunWords {
 public:
  NDB_LANE RunWords(random::State state, int64_t first, int64_t count) {
    constexpr int kPerBlock = sizeof(random::Block<uint64_t>) / sizeof(T);
    fill_blocks(state, first / kPerBlock, (count + kPerBlock - 1) / kPerBlock,
                reinterpret_cast<uint64_t*>(words_));
  }
  NDB_LANE explicit RunWords(const Run& run) : RunWords(run.state, run.first, run.count) {}

  NDB_LANE random::Word<T> operator[](int64_t at) const { return words_[at]; }

  template <int Count = 1>
  NDB_LANE auto from(int64_t at) const {
    return load_bundle<Count>(words_ + at);
  }

 private:
  alignas(kVectorBytes) random::Word<T> words_[kLongestRun];
};

template <class T>
NDB_LANE const T* parameter(const Run& run, int position) {
  return reinterpret_cast<const T*>(run.parameters[position]);
}

template <class Distribution, class T, int... Position>
NDB_LANE bool all_accepted(const Run& run) {
  lanes::Mask<Vector<T>> refused{};
  for (int64_t at = 0; at < run.count; at += kLanes<T>) {
    refused |= !Distribution::accepts(load(parameter<T>(run, Position) + at)...);
  }
  return !lanes::any<Vector<T>>(refused);
}

template <class T>
bool uniform(const Run& given) {
  const Run run = given;  // a local copy, which no store can alias
  const RunWords<T> words(run);
  for (int64_t at = 0; at < run.count; at += kLanes<T>) {
    store(reinterpret_cast<T*>(run.out) + at,
          random::Uniform::apply(words.from(at), load(parameter<T>(run, 0) + at),
                                 load(parameter<T>(run, 1) + at)));
  }
  return all_accepted<random::Uniform, T, 0, 1>(run);
}

template <class T>
bool normal(const Run& given) {
  constexpr int kApart = random::Normal::kPairDistance;
  static_assert(kDrawTile == 2 * kApart);
  using V = decltype(load_bundle(static_cast<const T*>(nullptr)));
  const Run run = given;
  if (run.count <= kLanes<T>) {  // as in a loop's step, where a whole tile takes most of the time
    const RunWords<T> radii(run);
    const RunWords<T> angles(run.state, run.first + kApart, run.count);
    const auto two = random::Normal::standard<Vector<T>>(radii.from(0), angles.from(0));
    store(reinterpret_cast<T*>(run.out),
          load(parameter<T>(run, 0)) + two.first * load(parameter<T>(run, 1)));
    return all_accepted<random::Normal, T, 0, 1>(run);
  }
  const RunWords<T> words(run.state, run.first, (run.count + kDrawTile - 1) & -kDrawTile);
  const auto put = [&](int64_t at, V standard) __attribute__((always_inline)) {
    store(
        reinterpret_cast<T*>(run.out) + at,
        load_bundle(parameter<T>(run, 0) + at) + standard * load_bundle(parameter<T>(run, 1) + at));
  };
  for (int64_t tile = 0; tile < run.count; tile += kDrawTile) {
    for (int64_t at = tile; at < tile + kApart && at < run.count;
         at += kBundleVectors * kLanes<T>) {
      const auto two =
          random::Normal::standard<V>(words.template from<kBundleVectors>(at),
                                      words.template from<kBundleVectors>(at + kApart));
      put(at, two.first);
      put(at + kApart, two.second);
    }
  }
  return all_accepted<random::Normal, T, 0, 1>(run);
}

bool bernoulli(const Run& given) {
  const Run run = given;
  const RunWords<double> words(run);
  for (int64_t at = 0; at < run.count; at += kLanes<double>) {
    mask_to_flags<double>(
        random::Bernoulli::apply(words.from(at), load(parameter<double>(run, 0) + at)),
        run.out + at);
  }
  return all_accepted<random::Bernoulli, double, 0>(run);
}

bool poisson(const Run& run) {
  random::Poisson distribution(0);
  for (int64_t at = 0; at < run.count; ++at) {
    const double mean = parameter<double>(run, 0)[at];
    if (!random::Poisson::accepts(mean)) return false;
    if (mean != distribution.mean()) distribution = random::Poisson(mean);
    reinterpret_cast<int64_t*>(run.out)[at] = distribution(run.state, run.first + at);
  }
  return true;
}

bool integers(const Run& given) {
  const Run run = given;
  const RunWords<uint64_t> words(run);
  const uint64_t* lows = parameter<uint64_t>(run, 0);
  const uint64_t* highs = parameter<uint64_t>(run, 1);
  auto* out = reinterpret_cast<uint64_t*>(run.out);
  for (int64_t at = 0; at < run.count;) {
    const uint64_t low = lows[at];
    const uint64_t high = highs[at];
    if (!run.bounds.accepts(low, high)) return false;
    const uint64_t distance = run.bounds.distance(low, high);
    // The bounds seldom change from one element to the next.
    do {
      out[at] = low + random::integer_up_to(distance, words[at], run.state, run.first + at);
      ++at;
    } while (at < run.count && lows[at] == low && highs[at] == high);
  }
  return true;
}

// Fisher and Yates's shuffle, inside out: each number takes a random place among those so far.
void permutation(random::State state, int64_t* out, int64_t count) {
  for (int64_t first = 0; first < count; first += kLongestRun) {
    const int64_t length = count - first < kLongestRun ? count - first : kLongestRun;
    const RunWords<uint64_t> words(state, first, length);
    for (int64_t number = first; number < first + length; ++number) {
      const uint64_t place = random::integer_up_to(number, words[number - first], state, number);
      out[number] = number;
      out[number] = out[place];
      out[place] = number;
    }
  }
}

// ---- Draws that are made in float64 ----

using random::kFirstVariate;
using random::kSecondVariate;

// The formulas are long, and so wait less on several vectors at once.
using Bundle = decltype(load_bundle(static_cast<const double*>(nullptr)));
using BundleBlock = random::Block<random::Word<Bundle>>;
constexpr int kBundleLanes = kBundleVectors * kLanes<double>;

// As `block_at`, for a bundle of the run's elements.
[[gnu::noinline]] BundleBlock blocks_at(const Run& run, const uint64_t* places, uint64_t attempt) {
  return random::philox<LowHalfProducts>(run.state,
                                         load_bundle(places) + (run.first + (attempt << 56)));
}

struct EveryPlace {
  uint64_t of[kLongestRun] = {};

  constexpr EveryPlace() {
    for (uint64_t at = 0; at < kLongestRun; ++at) of[at] = at;
  }
};
constexpr EveryPlace kEveryPlace;

// Each round makes one attempt for every element that has no result yet.
template <class Distribution>
[[gnu::noinline]] void until_accepted(const Run& run, uint64_t attempt, const double* a,
                                      const double* b, double* out) {
  // The last bundle of a round may take any of the run's places as well.
  uint64_t waiting[kLongestRun];
  const uint64_t* places = kEveryPlace.of;
  for (int64_t count = run.count; count > 0; attempt += 2, places = waiting) {
    int64_t rejected = 0;
    for (int64_t at = 0; at < count; at += kBundleLanes) {
      double first[kBundleLanes];
      double second[kBundleLanes];
      for (int lane = 0; lane < kBundleLanes; ++lane) {
        first[lane] = a[places[at + lane]];
        second[lane] = b[places[at + lane]];
      }
      double drawn[kBundleLanes];
      store(drawn, Distribution::attempt(blocks_at(run, places + at, attempt), load_bundle(first),
                                         load_bundle(second)));
      for (int lane = 0; lane < lesser<int64_t>(kBundleLanes, count - at); ++lane) {
        const uint64_t place = waiting[rejected] = places[at + lane];
        out[place] = drawn[lane];
        rejected += drawn[lane] < 0;
      }
    }
    for (count = rejected; rejected % kBundleLanes != 0; ++rejected) waiting[rejected] = 0;
  }
}

// Without its factor. `out` is set up to the end of its last bundle.
void draw_gamma(const Run& run, uint64_t variate, const double* shapes, double* out) {
  for (int64_t at = run.count; at % kBundleLanes != 0; ++at) out[at] = 1;
  until_accepted<random::Gamma>(run, variate, shapes, shapes, out);
}

[[gnu::noinline]] Bundle gamma_factors(const Run& run, int64_t at, Bundle shapes, double power) {
  if (!lanes::any<Bundle>(shapes < 1)) return lanes::splat<Bundle>(1);
  return random::Gamma::factor(blocks_at(run, kEveryPlace.of + at, 0).low, shapes, power);
}

bool exponential(const Run& given) {
  const Run run = given;
  const RunWords<double> words(run.state, run.first,
                               (run.count + kBundleLanes - 1) & -kBundleLanes);
  const double* scales = parameter<double>(run, 0);
  for (int64_t at = 0; at < run.count; at += kBundleLanes) {
    store(
        reinterpret_cast<double*>(run.out) + at,
        -random::log_of_uniform<Bundle>(words.from<kBundleVectors>(at)) * load_bundle(scales + at));
  }
  return all_accepted<random::Normal, double, 0, 0>(run);
}

bool gamma(const Run& run) {
  if (!all_accepted<random::Gamma, double, 0, 1>(run)) return false;
  const double* shapes = parameter<double>(run, 0);
  auto* out = reinterpret_cast<double*>(run.out);
  draw_gamma(run, kFirstVariate, shapes, out);
  for (int64_t at = 0; at < run.count; at += kBundleLanes) {
    store(out + at, load_bundle(out + at) * gamma_factors(run, at, load_bundle(shapes + at), 1) *
                        load_bundle(parameter<double>(run, 1) + at));
  }
  return true;
}

bool beta(const Run& run) {
  if (!all_accepted<random::Beta, double, 0, 1>(run)) return false;
  auto* out = reinterpret_cast<double*>(run.out);
  double others[kLongestRun];
  draw_gamma(run, kFirstVariate, parameter<double>(run, 0), out);
  draw_gamma(run, kSecondVariate, parameter<double>(run, 1), others);
  for (int64_t at = 0; at < run.count; at += kBundleLanes) {
    const Bundle a = load_bundle(parameter<double>(run, 0) + at);
    const Bundle b = load_bundle(parameter<double>(run, 1) + at);
    Bundle ratio = load_bundle(others + at) / load_bundle(out + at);
    if (lanes::any<Bundle>((a < 1) | (b < 1)))
      ratio = ratio * random::Beta::ratio_of_factors(blocks_at(run, kEveryPlace.of + at, 0), a, b);
    store(out + at, 1 / (1 + ratio));
  }
  return true;
}

bool student(const Run& run) {
  if (!all_accepted<random::Student, double, 0>(run)) return false;
  auto* out = reinterpret_cast<double*>(run.out);
  double shapes[kLongestRun];
  for (int64_t at = 0; at < run.count; at += kBundleLanes)
    store(shapes + at, random::Student::shape(load_bundle(parameter<double>(run, 0) + at)));
  draw_gamma(run, kFirstVariate, shapes, out);
  for (int64_t at = 0; at < run.count; at += kBundleLanes) {
    const BundleBlock bits = blocks_at(run, kEveryPlace.of + at, kSecondVariate);
    const Bundle shape = load_bundle(shapes + at);
    store(out + at, random::Student::unfactored(bits, shape, load_bundle(out + at)) *
                        gamma_factors(run, at, shape, -0.5));
  }
  return true;
}

bool binomial(const Run& run) {
  if (!all_accepted<random::Binomial, double, 0, 1>(run)) return false;
  until_accepted<random::Binomial>(run, kFirstVariate, parameter<double>(run, 0),
                                   parameter<double>(run, 1), reinterpret_cast<double*>(run.out));
  return true;
}

}  // namespace

void install_random(Kernels& table) {
  table.random = {{uniform<float>, uniform<double>},
                  {normal<float>, normal<double>},
                  bernoulli,
                  poisson,
                  integers,
                  exponential,
                  gamma,
                  beta,
                  student,
                  binomial,
                  permutation};
}

}  // namespace ndb::cpu::NDB_ISA
