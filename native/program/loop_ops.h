// The ops that run graphs: `scan`, `while` and `cond`. Each gives its results as a list.
//
//   op     operands               a body's inputs          bodies, and what each gives
//   scan   carry, xs, captured    carry, rows, captured    the step: carry, outputs
//   while  carry, captured        carry, captured          the test: one bool; the step: carry
//   cond   test, captured         captured                 if true, and if false: the results
//
// A scan's results are the last carry and its stacked outputs, and a while's are the last carry. A
// test is a bool without axes. A body has no constants, and may leave inputs unread.
#pragma once

#include "program/graph.h"

namespace ndb {

// A scan's attributes. The other two have none.
struct ScanForm {
  int64_t length;
  int64_t carries;  // how many operands are the carry
  int64_t scanned;  // and how many are the xs
  bool reverse;     // the last row comes first; each output still lies beside its row

  static ScanForm of(const Attributes& attributes);
  Attributes with_step(Graph step) const;
};

const Op& scan_op();
const Op& while_op();
const Op& cond_op();

// Where the captured operands start. They are also the last inputs of every body.
size_t first_captured(const Graph::Node& node);

}  // namespace ndb
