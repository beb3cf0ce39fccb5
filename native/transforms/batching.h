// Makes a function of one row into a function of a batch of rows.
#pragma once

#include "program/graph_builder.h"

namespace ndb {

// What `body` gives for each row of `inputs`, stacked, and with the same bits. Whatever the rows
// share, `body` captures. The results at the positions `shared` must not depend on the row, and
// are given once.
Values vmap(const Body& body, const Values& inputs, std::span<const int64_t> shared = {});

}  // namespace ndb
