// Plans the offsets of short-lived blocks within one allocation.
#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace ndb {

class ArenaPlan {
 public:
  // The smallest gap that fits, or else the end.
  int64_t take(int64_t bytes);
  void give_back(int64_t offset, int64_t bytes);
  int64_t size() const { return size_; }

 private:
  void add_gap(int64_t offset, int64_t bytes);
  void remove_gap(int64_t offset);

  std::map<int64_t, int64_t> gaps_;                // offset to length
  std::set<std::pair<int64_t, int64_t>> by_size_;  // length and offset
  int64_t size_ = 0;
};

}  // namespace ndb
