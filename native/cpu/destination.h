// A product's output as one row-major matrix, and what is done to each result on its way there.
#pragma once

#include "core/small_vector.h"
#include "cpu/kernels.h"
#include "ops/layout.h"

namespace ndb::cpu {

class Destination {
 public:
  Destination(const View& output, int64_t columns)
      : out_{output.data, columns}, columns_(columns), dtype_(output.dtype) {}

  // A convolution's, whose pixels are evenly spaced, with channels innermost. `bias` is one array
  // or none.
  Destination(const View& output, std::span<const View> bias, const Epilogue& epilogue);

  // Takes addends that broadcast to `output`, whose axes in `order` are the matrix's rows and
  // then its columns.
  void add(const Epilogue& epilogue, const View& output, const Dims& order);

  // The same for an output whose axes are in that order already.
  void add(const Epilogue& epilogue, const View& output);

  // For the results from this corner on. Any `partial_sums` are added first.
  Finish finish_at(int64_t row, int64_t column, int64_t columns,
                   const Rows* partial_sums = nullptr) const;

  // For one block of terms: its sums join the partial sums, and after the last block come here.
  Finish finish_block(int64_t row, int64_t column, int64_t columns, int64_t first_term,
                      int64_t terms, Rows partial_sums) const;

  // For a convolution's results, once they are stored and while they are in cache. It applies an
  // activation that needs more registers than a tile can spare.
  void complete(int64_t row, int64_t column, int64_t rows, int64_t columns) const;

 private:
  struct Addend {
    Rows rows;
    std::shared_ptr<Buffer> copy;  // behind the rows, if one had to be made
  };

  bool add_row(const View& addend, int columns_from_end);
  void add_matrix(const View& addend);

  Rows out_;
  int64_t columns_;
  DType dtype_;
  SmallVector<Addend, Epilogue::kMostAddends> addends_;
  Activation activation_;
};

}  // namespace ndb::cpu
