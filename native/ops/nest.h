// A loop nest: elementwise ops and reductions over one set of axes, done a tile at a time, so that
// the values between them are never stored whole.
#pragma once

#include <cmath>
#include <vector>

#include "ops/op.h"

namespace ndb {

struct Nest {
  using Axes = uint32_t;  // a bit for each
  static constexpr int kMostAxes = 8;

  // An input, a link or a reduction. Each is repeated along the axes that it lacks.
  struct Value {
    const Op* op;  // null for an input
    DType dtype;
    Axes axes = 0;
    Axes reduced = 0;  // the terms are in row-major order along these
    std::array<int, kMaxArity> operands = {};
    int array = -1;       // for an input or a stored result, its position among the kernel's starts
    Dims strides = {};    // of that array along each axis; a reduction's has no gaps
    double number = NAN;  // of an input that is a constant float
    bool trails = false;  // whether another input reads the same memory further on
    int next = -1;        // an input with the same strides that starts one element later

    std::span<const int> read() const {
      return std::span(operands).first(op != nullptr ? op->fewest_operands : 0);
    }
  };

  Dims shape;                 // outermost in memory first; every length is above 1
  std::vector<Value> values;  // each after those that it reads

  Axes all_axes() const { return (Axes{1} << shape.size()) - 1; }
};

constexpr Nest::Axes axis_bit(int64_t axis) { return Nest::Axes{1} << axis; }
constexpr bool has_axis(Nest::Axes axes, int64_t axis) { return (axes & axis_bit(axis)) != 0; }

}  // namespace ndb
