// Compares one box with a vector of others at a time.
#include "cpu/simd/install.h"
#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T>
bool any_hides(const BoxGroup<T>* groups, int64_t count, const Box<T>& box, T threshold) {
  using V = Vector<T>;
  const Box<V> worse{lanes::splat<V>(box.left), lanes::splat<V>(box.top),
                     lanes::splat<V>(box.right), lanes::splat<V>(box.bottom), box.category};
  for (int64_t first = 0; first < count; first += kLanes<T>) {
    const BoxGroup<T>& group = groups[first / BoxGroup<T>::kBoxes];
    const int64_t at = first % BoxGroup<T>::kBoxes;
    const Box<V> better{load(group.left + at), load(group.top + at), load(group.right + at),
                        load(group.bottom + at), box.category};
    // Most boxes lie apart, which takes no division to see.
    if (threshold >= 0 &&
        !lanes::any<V>(~((better.right <= worse.left) | (worse.right <= better.left))))
      continue;
    const auto overlaps = better.overlap(worse) > threshold;
    if (!lanes::any<V>(overlaps)) continue;
    for (int lane = 0; lane < kLanes<T> && first + lane < count; ++lane) {
      if (overlaps[lane] != 0 && group.category[at + lane] == box.category) return true;
    }
  }
  return false;
}

}  // namespace

void install_boxes(Kernels& table) { table.boxes = {any_hides<float>, any_hides<double>}; }

}  // namespace ndb::cpu::NDB_ISA
