// Concatenation of feature maps in place: a convolution writes its channels straight into the
// joined map, and a join of maps that already lie side by side is a view of them. Likewise a
// chain writes straight into a concatenation of row-major arrays.
#pragma once

#include <map>
#include <set>

#include "program/plan.h"

namespace ndb {

class Joins {
 public:
  // Gives the parts their strides. Each storage still has one writer, so kernels can be reordered.
  Joins(Plan& plan, Backend& backend);

  // Moves the parts into the joined storages, and drops the kernels that would have copied them.
  void merge();

 private:
  struct Slot {
    int storage;
    int64_t offset;
  };

  bool joins_maps(const Step& step) const;
  void find_chain_parts();
  bool is_movable(int value, const Step& join) const;
  bool lies_in_a_row(const Step& join) const;
  void move(int value, Slot slot, const Dims& strides);
  void place_parts(size_t kernel);
  void add_copies();

  struct Copy {
    int source;
    size_t due;  // the first kernel that needs it
  };

  Plan& plan_;
  std::vector<int> views_;      // how many places each storage has
  std::set<int> free_strides_;  // values whose kernels can write with any pixel stride
  std::set<int> chain_parts_;   // values that only a row-major join reads, and that can lie in it
  std::set<int> row_major_;     // the results of those joins
  std::map<int, Slot> slots_;   // by the value that moves there
  std::map<int, int> homes_;    // for each part, itself or a copy inside a join
  std::map<int, Copy> copies_;  // by the copy's place
  std::set<int> joined_;        // the results of joins that have nothing left to do
};

}  // namespace ndb
