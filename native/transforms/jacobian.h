// The derivatives of every element of a function's outputs.
#pragma once

#include "program/graph_builder.h"

namespace ndb {

// For each output, and within that for each input, an array whose shape is the output's and then
// the input's. Each of its rows is the gradient of one element. All must hold floats.
Values jacobian(const Body& body, const Values& inputs);

}  // namespace ndb
