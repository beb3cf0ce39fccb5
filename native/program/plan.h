// Everything about a run that shapes alone decide: which kernels, and where each value lies.
#pragma once

#include "program/fusion.h"

namespace ndb {

struct Plan {
  // A value's place. Views of one value share its storage.
  struct Place {
    int storage;
    int64_t offset;  // in bytes
    DType dtype;
    Dims shape;
    Dims strides;
  };

  struct Storage {
    enum class Kind : uint8_t { input, output, constant, arena };
    Kind kind;
    int64_t where;  // the input's or output's position, the constant's value, or an arena offset
    int64_t bytes = 0;
  };

  struct Kernel {
    Step step;                                          // its inputs and result number `places`
    std::optional<std::string> packing = std::nullopt;  // the form of its constant second operand
  };

  Plan() = default;
  Plan(const Graph& graph, Backend& backend);

  std::vector<Place> places;  // the graph's values, then the planner's own copies
  std::vector<Storage> storages;
  std::vector<Kernel> kernels;
  int64_t arena_bytes = 0;
};

// Its inputs, and then its results.
std::vector<int> values_of(const Step& step);

// Gives each storage of the arena its offset.
void lay_out_arena(Plan& plan, Backend& backend);

}  // namespace ndb
