// Pooling, with channels as lanes.
#include "cpu/simd/install.h"
#include "cpu/simd/pairwise.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class F, class T>
void pool_row(const PoolRow& given) {
  const PoolRow row = given;  // a local copy, which no store can alias
  auto* out = reinterpret_cast<T*>(row.out);
  for (int64_t pixel = 0; pixel < row.pixel_count; ++pixel, out += row.channels) {
    const Reach reach = row.pixels[pixel];
    const T* corner = reinterpret_cast<const T*>(row.image) + reach.offset;
    for_each_vector<T>(row.channels, [&](auto at) {
      auto total = lanes::splat<Vector<T>>(kNeutral<F>);
      for (int64_t line = 0; line < row.row_count; ++line) {
        for (int64_t tap = 0; tap < reach.taps; ++tap) {
          total = F::apply(at.load(corner + row.row_offsets[line] + tap * row.tap_stride), total);
        }
      }
      if constexpr (std::is_same_v<F, lanes::Add>)
        total /= static_cast<T>(row.rows_counted * reach.counted);
      at.store(out, total);
    });
  }
}

}  // namespace

void install_pooling(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.max_pool = pool_row<lanes::Maximum, T>;
    own.avg_pool = pool_row<lanes::Add, T>;
  });
}

}  // namespace ndb::cpu::NDB_ISA
