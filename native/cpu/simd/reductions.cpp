// Float reductions, and the row kernels built on them.
#include "cpu/simd/bundle.h"
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"
#include "ops/formulas/exponential.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class F, class T>
constexpr ReduceKernels kReduction{
    [](const std::byte* from, int64_t length, int64_t stride, int64_t count, std::byte* to) {
      Pairwise<F, T>::lines(reinterpret_cast<const T*>(from), length, stride, count,
                            reinterpret_cast<T*>(to));
    },
    [](const std::byte* from, int64_t length, int64_t stride, int64_t count, std::byte* to) {
      Pairwise<F, T>::columns(reinterpret_cast<const T*>(from), length, stride, count,
                              reinterpret_cast<T*>(to));
    }};

template <class T>
void dot(const std::byte* a, const std::byte* b, int64_t length, std::byte* to) {
  const Products<T> products{reinterpret_cast<const T*>(a), reinterpret_cast<const T*>(b)};
  *reinterpret_cast<T*>(to) = Pairwise<lanes::Add, T>::total_of(products, length);
}

// Rows that go through each stage together, so that one's latency hides behind the next one's work.
constexpr int64_t kMostStagedRows = 16;
constexpr int64_t kStagedElements = 2048;

// Calls body(first element, rows) for each few rows.
template <class Body>
NDB_LANE void in_stages(int64_t length, int64_t rows, const Body& body) {
  const int64_t fitting = kStagedElements / length + 1;
  const int64_t step = fitting < kMostStagedRows ? fitting : kMostStagedRows;
  for (int64_t row = 0; row < rows; row += step)
    body(row * length, rows - row < step ? rows - row : step);
}

// y = exp(x - largest).
template <class T>
[[gnu::noinline]] void exponentials(const T* x, T largest, T* y, int64_t length) {
  constexpr int kBundle = kBundleVectors * kLanes<T>;
  const int64_t whole = length - length % kBundle;
  for (int64_t at = 0; at < whole; at += kBundle)
    store(y + at, lanes::Exp::apply(load_bundle(x + at) - largest));
  for_each_vector<T>(length - whole, [=](auto at) {
    at.store(y + whole, lanes::Exp::apply(at.load(x + whole) - largest));
  });
}

// to = function(from, that row's number), for each row.
template <class T, class Function>
NDB_LANE void map_rows(const T* from, T* to, int64_t length, int64_t rows, const T* numbers,
                       const Function& function) {
  for (int64_t row = 0; row < rows; ++row, from += length, to += length) {
    const T number = numbers[row];
    for_each_vector<T>(length, [&](auto at) { at.store(to, function(at.load(from), number)); });
  }
}

template <class T>
void softmax(const std::byte* from, std::byte* to, int64_t length, int64_t all_rows) {
  in_stages(length, all_rows, [=](int64_t first, int64_t rows) {
    const T* x = reinterpret_cast<const T*>(from) + first;
    T* y = reinterpret_cast<T*>(to) + first;
    T numbers[kMostStagedRows];
    Pairwise<lanes::Maximum, T>::lines(x, length, length, rows, numbers);
    if (rows == 1) {
      exponentials(x, numbers[0], y, length);
    } else {
      // As one run, short rows fill whole bundles.
      map_rows(x, y, length, rows, numbers, [](auto value, T largest) { return value - largest; });
      exponentials(y, T{0}, y, rows * length);
    }
    Pairwise<lanes::Add, T>::lines(y, length, length, rows, numbers);
    map_rows(y, y, length, rows, numbers, [](auto value, T total) { return value / total; });
  });
}

// The terms that are 1 are counted apart from the rest, whose sum would round away beside them.
// That keeps the likeliest class's result accurate, tiny as it is.
template <class T>
void log_softmax_row(const T* x, T* y, int64_t length) {
  using V = Vector<T>;
  const T largest = Pairwise<lanes::Maximum, T>::line(x, length);
  exponentials(x, largest, y, length);
  lanes::Mask<V> ones_by_lane{};
  for_each_vector<T>(length, [&](auto at) {
    const auto is_one = at.load(y) == 1;
    ones_by_lane -= is_one;
    at.store(y, lanes::select(is_one, V{}, at.load(y)));
  });
  int64_t ones = 0;
  for (int lane = 0; lane < kLanes<T>; ++lane) ones += ones_by_lane[lane];
  const T log_total =
      lanes::Log1p::apply(static_cast<T>(ones - 1) + Pairwise<lanes::Add, T>::line(y, length));
  for_each_vector<T>(length, [=](auto at) { at.store(y, at.load(x) - largest - log_total); });
}

template <class T>
void log_softmax(const std::byte* from, std::byte* to, int64_t length, int64_t rows) {
  for (int64_t at = 0; at < rows * length; at += length)
    log_softmax_row(reinterpret_cast<const T*>(from) + at, reinterpret_cast<T*>(to) + at, length);
}

template <class T>
void layer_norm(const std::byte* from, const Normalization& settings, std::byte* to, int64_t length,
                int64_t all_rows) {
  const auto* weight = reinterpret_cast<const T*>(settings.weight);
  const auto* bias = reinterpret_cast<const T*>(settings.bias);
  const T epsilon = *reinterpret_cast<const T*>(settings.epsilon);
  in_stages(length, all_rows, [=](int64_t first, int64_t rows) {
    const T* x = reinterpret_cast<const T*>(from) + first;
    T* y = reinterpret_cast<T*>(to) + first;
    T means[kMostStagedRows];
    T scales[kMostStagedRows];
    Pairwise<lanes::Add, T>::lines(x, length, length, rows, means);
    for (int64_t row = 0; row < rows; ++row) means[row] /= static_cast<T>(length);
    map_rows(x, y, length, rows, means,
             [](auto value, T mean) { return (value - mean) * (value - mean); });
    Pairwise<lanes::Add, T>::lines(y, length, length, rows, scales);
    for (int64_t row = 0; row < rows; ++row)
      scales[row] = 1 / lanes::sqrt(scales[row] / static_cast<T>(length) + epsilon);
    for (int64_t row = 0; row < rows; ++row, x += length, y += length) {
      for_each_vector<T>(length, [=, mean = means[row], scale = scales[row]](auto at) {
        at.store(y, lanes::fma((at.load(x) - mean) * scale, at.load(weight), at.load(bias)));
      });
    }
  });
}

template <class T>
[[gnu::flatten]] void silu(Rows values, int64_t rows, int64_t columns) {
  if (values.stride == columns) columns *= std::exchange(rows, 1);
  for (T* row = reinterpret_cast<T*>(values.data); rows > 0; --rows, row += values.stride) {
    for_each_bundle<T, kBundleVectors>(columns, [&](auto at) {
      const auto x = at.load(row);
      at.store(row, x * lanes::Sigmoid::apply(x));
    });
  }
}

}  // namespace

void install_reductions(Kernels& table) {
  for_each_float(table, [&]<class T>(T, int dtype, FloatKernels& own) {
    auto& [sum, product, max, min] = table.reductions;
    sum[dtype] = kReduction<lanes::Add, T>;
    product[dtype] = kReduction<lanes::Multiply, T>;
    max[dtype] = kReduction<lanes::Maximum, T>;
    min[dtype] = kReduction<lanes::Minimum, T>;
    table.dots[dtype] = dot<T>;
    own.silu = silu<T>;
    own.softmax = softmax<T>;
    own.log_softmax = log_softmax<T>;
    own.layer_norm = layer_norm<T>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
