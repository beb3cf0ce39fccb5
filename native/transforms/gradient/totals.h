// Adds up the gradients that reach each value.
#pragma once

#include <map>

#include "transforms/gradient/rules.h"

namespace ndb::gradient {

class Totals {
 public:
  void add(const Node& node, Share share);
  bool has(const Node* node) const { return totals_.contains(node); }
  // Gives zeros if nothing has been added.
  Value take(const Node& node);

 private:
  struct Total {
    void add(V g, const Node& node);

    std::optional<Value> dense;
    std::vector<Share> pieces;
    std::map<std::vector<int64_t>, size_t> pieces_by_slice;
  };

  std::unordered_map<const Node*, Total> totals_;
};

}  // namespace ndb::gradient
