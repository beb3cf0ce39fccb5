#include "program/recomputation.h"

#include <functional>
#include <map>
#include <numeric>
#include <set>

#include "ops/builder.h"
#include "program/fusion.h"

namespace ndb {
namespace {

// In elements. A smaller array is stored in cache.
constexpr int64_t kLargestStored = 16384;
// Storing an array and reading it again takes about as long as so many additions.
constexpr double kStoreWork = 8;
// Each needs its own copy of the nodes, however few elements it has.
constexpr size_t kMostWindows = 16;
// Bounds the recursion through a region.
constexpr int kMostMembers = 256;

// A slice's start, step and count.
using Window = std::array<std::vector<int64_t>, 3>;
constexpr std::string_view kWindowNames[] = {"start", "step", "count"};

Window window_of(const Graph::Node& slice) {
  Window window;
  for (size_t at = 0; at < window.size(); ++at) {
    const Dims& list = slice.attributes.list(kWindowNames[at]);
    window[at].assign(list.begin(), list.end());
  }
  return window;
}

bool is_large_slice(const Graph& graph, const Graph::Node& node) {
  return node.op == &build::entry<"slice">() &&
         graph.values[node.result].type.shape.product() > 0 &&
         graph.values[node.operands[0]].type.shape.product() > kLargestStored;
}

class Recomputer {
 public:
  explicit Recomputer(Graph& graph)
      : graph_(graph), windows_(graph.values.size()), regions_(graph.values.size()) {
    std::iota(regions_.begin(), regions_.end(), 0);
  }

  void run() {
    find_regions();
    keep_cheap_regions();
    std::map<int, int> replacements;
    const auto replaced = [&](int value) {
      return replacements.contains(value) ? replacements.at(value) : value;
    };
    for (Graph::Node& node : std::exchange(graph_.nodes, {})) {
      if (members_.contains(node.result)) continue;
      if (!is_large_slice(graph_, node) || !members_.contains(node.operands[0])) {
        graph_.nodes.push_back(std::move(node));
        continue;
      }
      replacements[node.result] = part_of(node.operands[0], window_of(node));
    }
    for (Graph::Node& node : graph_.nodes) {
      for (int& operand : node.operands) operand = replaced(operand);
    }
    for (int& output : graph_.outputs) output = replaced(output);
  }

 private:
  const Dims& shape_of(int value) const { return graph_.values[value].type.shape; }

  int region_of(int value) {
    while (regions_[value] != value) value = regions_[value] = regions_[regions_[value]];
    return value;
  }

  // A region is elementwise nodes that only slices and each other read.
  void find_regions() {
    std::vector<bool> is_needed_whole(graph_.values.size());
    for (const int output : graph_.outputs) is_needed_whole[output] = true;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const int result = node->result;
      if (is_large_slice(graph_, *node)) {
        windows_[node->operands[0]].insert(window_of(*node));
        sliced_.insert(node->operands[0]);
        continue;
      }
      const bool is_member = node->op->elementwise && !is_needed_whole[result] &&
                             !windows_[result].empty() && windows_[result].size() <= kMostWindows;
      if (is_member) members_[result] = *node;
      for (const int operand : node->operands) {
        if (is_member && shape_of(operand) == shape_of(result)) {
          windows_[operand].insert(windows_[result].begin(), windows_[result].end());
        } else {
          is_needed_whole[operand] = true;
        }
      }
    }
    for (const auto& [value, node] : members_) {
      for (const int operand : node.operands) {
        if (members_.contains(operand)) regions_[region_of(operand)] = region_of(value);
      }
    }
  }

  // In additions. The guards of a gradient seldom run.
  double work_of(const Graph::Node& node) const {
    if (graph_.values[node.operands[0]].type.dtype == DType::boolean ||
        graph_.values[node.result].type.dtype == DType::boolean)
      return 0;
    const bool is_square =
        node.op == &build::entry<"pow">() && number_in(graph_.values[node.operands[1]]) == 2;
    return is_costly(node.op->typing) && !is_square ? 2 * kStoreWork : 1;
  }

  void keep_cheap_regions() {
    std::map<int, double> gains;
    std::map<int, int> sizes;
    for (const auto& [value, node] : members_) {
      ++sizes[region_of(value)];
      double computed = 0;
      for (const auto& [start, step, count] : windows_[value])
        computed += std::accumulate(count.begin(), count.end(), 1.0, std::multiplies<>());
      const double times = computed / static_cast<double>(shape_of(value).product());
      gains[region_of(value)] +=
          (sliced_.contains(value) ? kStoreWork : 0) - (times - 1) * work_of(node);
    }
    std::erase_if(members_, [&](const auto& member) {
      const int region = region_of(member.first);
      return gains[region] <= 0 || sizes[region] > kMostMembers;
    });
  }

  // `window` is one of an array to which the value broadcasts.
  int part_of(int value, const Window& window) {
    const auto known = parts_.find({value, window});
    if (known != parts_.end()) return known->second;
    Type type = graph_.values[value].type;
    if (type.shape.product() == 1) return value;
    std::array<Dims, 3> own;
    const size_t skipped = window[0].size() - type.shape.size();
    for (int axis = 0; axis < type.shape.size(); ++axis) {
      for (size_t at = 0; at < own.size(); ++at)
        own[at].push_back(type.shape[axis] > 1 ? window[at][skipped + axis] : at > 0);
    }
    type.shape = own[2];
    Graph::Node node{&build::entry<"slice">(), {}, {value}, -1};
    if (members_.contains(value)) {
      node = members_.at(value);
      for (int& operand : node.operands) operand = part_of(operand, window);
    } else {
      for (size_t at = 0; at < own.size(); ++at) node.attributes.set(kWindowNames[at], own[at]);
    }
    node.result = static_cast<int>(graph_.values.size());
    graph_.values.push_back({type, "part"});
    return parts_[{value, window}] = graph_.nodes.emplace_back(std::move(node)).result;
  }

  Graph& graph_;
  std::vector<std::set<Window>> windows_;  // by value: those through which it is read
  std::vector<int> regions_;               // by value: another of its region, or itself
  std::set<int> sliced_;
  std::map<int, Graph::Node> members_;  // of any region, by result
  std::map<std::pair<int, Window>, int> parts_;
};

}  // namespace

Graph with_slices_recomputed(Graph graph) {
  if (std::ranges::any_of(graph.nodes, std::bind_front(is_large_slice, std::cref(graph))))
    Recomputer(graph).run();
  return graph;
}

}  // namespace ndb
