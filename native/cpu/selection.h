// The elements of an array that index arrays choose.
#pragma once

#include <span>

#include "core/array.h"
#include "cpu/index_kernels.h"

namespace ndb::cpu {

IndexedAxis indexed_axis(const View& array, int axis, DType index_dtype);

// Fails for the first index that is out of range, in row-major order, if there is one.
void check_indices(const View& indices, const View& array, int axis);

// For a bad index that was no longer there when it was sought.
[[noreturn]] void refuse_changed_indices();

// An array seen as (planes, choices, inner), where index arrays pick the choices. A row is the
// inner part of one choice in one plane.
class Selection {
 public:
  Selection(const View& array, int first, std::span<const View> indices);

  // Without this, a bad index is refused only when `for_each` comes to it.
  void check_all() const;

  int64_t planes() const { return planes_; }
  int64_t choices() const { return choices_; }
  int64_t inner() const { return inner_; }
  Dims shape() const;

  // The same consecutive choices in each of some evenly spaced planes.
  struct Rows {
    int64_t first_plane;
    int64_t planes;
    int64_t plane_step;
    int64_t first_choice;
    int64_t count;
    std::byte* base;
    const int64_t* offsets;  // from `base`, in elements
  };

  // Calls visit(Rows) over the rows from `begin` to `end`, in order.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, const Visit& visit) const {
    Offsets later;
    int64_t plane = begin / choices_;
    for (int64_t choice = begin % choices_; begin < end;) {
      const int64_t count = std::min({kBlock, choices_ - choice, end - begin});
      const bool known = choice + count <= kBlock;
      if (!known && !find_offsets(choice, count, later.data())) refuse();
      Rows rows{plane,
                1,
                0,
                choice,
                count,
                array_.at(offset_at(plane, outer_shape_, array_.strides)),
                known ? first_offsets_.data() + choice : later.data()};
      if (planes_ > 1 && inner_ == 1 && choices_ < kFewChoices && count == choices_) {
        const int64_t width = outer_shape_.back();
        rows.planes = std::min({kMostPlanes, width - plane % width, (end - begin) / count});
        rows.plane_step = array_.strides[outer_shape_.size() - 1];
      }
      visit(rows);
      begin += rows.planes * count;
      choice += count;
      if (choice == choices_) {
        choice = 0;
        plane += rows.planes;
      }
    }
  }

  // A row is `lines` lines, each of `length` elements that lie `step` apart.
  struct RowLayout {
    int64_t lines;
    int64_t length;
    int64_t step;
  };
  RowLayout row_layout() const { return row_layout_; }
  int64_t line_offset(int64_t line) const {
    return line == 0 ? 0 : offset_at(line * row_layout_.length, inner_shape_, inner_strides_);
  }

 private:
  // Offsets are found this many at a time, on the stack. They are private, so another thread that
  // writes to the indices cannot spoil one after its check.
  static constexpr int64_t kBlock = 1024;
  // Planes of fewer single elements than this are visited together, as many as stay in L1.
  static constexpr int64_t kFewChoices = 12;
  static constexpr int64_t kMostPlanes = 64;
  struct alignas(64) Offsets : std::array<int64_t, kBlock> {};

  // Gives false if an index is out of range.
  bool find_offsets(int64_t first, int64_t count, int64_t* out) const;
  [[noreturn]] void refuse() const;

  Offsets first_offsets_;
  const View& array_;
  std::span<const View> indices_;
  Dims outer_shape_;
  Dims chosen_shape_;
  Dims inner_shape_;
  Dims inner_strides_;
  int64_t planes_;
  int64_t choices_;
  int64_t inner_;
  RowLayout row_layout_;
};

}  // namespace ndb::cpu
