// The reductions of a nest's tiles.
#include "cpu/nest_kernels.h"
#include "cpu/simd/bundle.h"
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"
#include "cpu/simd/strips.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Reduces columns in the order of pairwise.h, in registers.
template <class F, class T>
class Columns {
 public:
  // term(load, row) gives a row's terms, where `load` reads the present columns from its start.
  NDB_LANE static void run(int64_t length, int64_t count, std::byte* target, auto term) {
    auto* to = reinterpret_cast<T*>(target);
    constexpr int kBundle = kBundleVectors * kLanes<T>;
    int64_t done = 0;
    for (; done + kBundle <= count; done += kBundle) {
      const auto whole = [done](const T* row) { return load_bundle(row + done); };
      store(to + done, of_lanes<kGroup>(0, length, [=](int64_t row) { return term(whole, row); }));
    }
    for (; done < count; done += kLanes<T>) {
      const LastVector<T> at{done, count - done < kLanes<T> ? count - done : kLanes<T>};
      const auto part = [at](const T* row) { return at.load(row); };
      at.store(to, of_lanes<kGroup>(0, length, [=](int64_t row) { return term(part, row); }));
    }
  }

 private:
  static constexpr int kGroup = kGroupBytes / sizeof(T);

  // `length` counts the rows from `first` on.
  template <int Lanes>
  NDB_LANE static auto of_lanes(int64_t first, int64_t length, auto read) {
    if constexpr (Lanes == 1) {
      if (length > 4 * kGroup) return of_lane(first, (length + kGroup - 1) / kGroup, read);
      const auto one = read(first);
      if (length <= kGroup) return one;
      const auto two = F::apply(one, read(first + kGroup));
      if (length <= 2 * kGroup) return two;
      const auto third = read(first + 2 * kGroup);
      if (length <= 3 * kGroup) return F::apply(two, third);
      return F::apply(two, F::apply(third, read(first + 3 * kGroup)));
    } else {
      constexpr int kHalf = Lanes / 2;
      const auto left = of_lanes<kHalf>(first, length, read);
      if (length <= kHalf) return left;
      return F::apply(left, of_lanes<kHalf>(first + kHalf, length - kHalf, read));
    }
  }

  template <class Read>
  [[gnu::noinline]] static auto of_lane(int64_t first, int64_t count, Read read)
      -> decltype(read(first)) {
    if (count == 1) return read(first);
    if (count == 2) return F::apply(read(first), read(first + kGroup));
    const int64_t left = int64_t{1} << (63 - __builtin_clzll(count - 1));
    return F::apply(of_lane(first, left, read), of_lane(first + left * kGroup, count - left, read));
  }
};

template <class F, class T>
[[gnu::flatten]] void columns(const std::byte* from, int64_t length, int64_t stride, int64_t count,
                              std::byte* to) {
  Columns<F, T>::run(length, count, to, [=](auto load, int64_t row) {
    return load(reinterpret_cast<const T*>(from) + row * stride);
  });
}

template <class T>
[[gnu::flatten]] void distances(Rows points, Rows centre, int64_t length, int64_t count,
                                std::byte* to) {
  Columns<lanes::Add, T>::run(length, count, to, [=](auto load, int64_t row) {
    return lanes::Square::apply(
        load(reinterpret_cast<const T*>(points.data) + row * points.stride) -
        reinterpret_cast<const T*>(centre.data)[row * centre.stride]);
  });
}

// `Loses` compares a value with the extreme so far. The first NaN wins.
template <class Loses, class T>
void first_extremes(const std::byte* from, int64_t length, int64_t count, int64_t* to) {
  const auto* values = reinterpret_cast<const T*>(from);
  for_each_bundle<T, kBundleVectors>(count, [=](auto at) {
    using V = decltype(at.load(values));
    V best = at.load(values);
    V rows{};
    for (int64_t row = 1; row < length; ++row) {
      const V value = at.load(values + row * count);
      const auto stays = Loses::apply(value, best) | lanes::is_nan(best);
      best = lanes::select(stays, best, value);
      rows = lanes::select(stays, rows, lanes::splat<V>(static_cast<T>(row)));
    }
    T found[sizeof(V) / sizeof(T)];
    store(found, rows);
    for (int64_t lane = 0; lane < std::ssize(found) && at.at + lane < count; ++lane)
      to[at.at + lane] = static_cast<int64_t>(found[lane]);
  });
}

template <class F, class T>
void fold(const std::byte* from, int64_t length, std::byte* to) {
  Pairwise<F, T>::fold(reinterpret_cast<const T*>(from), length, reinterpret_cast<T*>(to));
}

struct AllProductsTerm {
  NDB_LANE static auto apply(auto a, auto b) {
    return lanes::pair_of(lanes::pair_of(a * b, a * a), lanes::pair_of(b * b, b * b));
  }
};

template <class T>
void line_sums(const LineSums& work) {
  using Sums = Pairwise<lanes::Add, T>;
  T* const to[] = {reinterpret_cast<T*>(work.to[0]), reinterpret_cast<T*>(work.to[1]),
                   reinterpret_cast<T*>(work.to[2])};
  const auto terms = [&]<class From>(From) {
    return From{reinterpret_cast<const T*>(work.a), reinterpret_cast<const T*>(work.b), false,
                work.is_cached};
  };
  const auto totals = [&](auto kind) {
    Sums::totals(terms(kind), work.length, work.length, work.count, to[0]);
  };
  switch (work.terms) {
    case SumOf::elements:
      return Sums::lines(terms(Elements<T>{}), work.length, work.length, work.count, to[0]);
    case SumOf::products:
      return work.a == work.b ? totals(Squares<T>{}) : totals(Products<T>{});
    case SumOf::squared_differences:
      return totals(Terms<DeviationTerm, T, Per::line>{});
    case SumOf::all_products:
      return Sums::three_totals(terms(Terms<AllProductsTerm, T, Per::term>{}), work.length,
                                work.count, to);
  }
}

template <class T, class... Reducers>
constexpr NestKernels kNestKernels{run_strips<T>,
                                   {fold<Reducers, T>...},
                                   {columns<Reducers, T>...},
                                   line_sums<T>,
                                   distances<T>,
                                   first_extremes<lanes::LessEqual, T>,
                                   first_extremes<lanes::GreaterEqual, T>,
                                   kStripVectors * kVectorBytes};

}  // namespace

void install_nests(Kernels& table) {
  for_each_float(table, []<class T>(T, int /*dtype*/, FloatKernels& own) {
    own.nests = &kNestKernels<T, lanes::Add, lanes::Multiply, lanes::Maximum, lanes::Minimum>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
