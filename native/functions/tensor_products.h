// Products that other functions are written with.
#pragma once

#include "functions/functions.h"

namespace ndb::functions {

// Of the flattened arrays, with the first conjugated.
Value vdot(const Value& a, const Value& b);

}  // namespace ndb::functions
