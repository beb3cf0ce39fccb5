// Work on a few elements, as in the step of a recurrence. Launching a kernel would take several
// times as long as its arithmetic, so a list of instructions does it: each jumps to the next.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "ops/formula.h"

namespace ndb::cpu {

struct Stream;
struct Instruction;

// The last results stay in registers, since a load waits some nine cycles for the store that it
// reads. Every result is stored too. One fills each lane of its register, since a processor moves
// whole registers for nothing.
constexpr int kRecent = 4;
using Register = double __attribute__((vector_size(16)));
using Handler = void (*)(const Instruction*, std::byte* const* starts, Register, Register, Register,
                         Register);

// A matrix past one of a program's starts. All but `start` count bytes.
struct Cells {
  int32_t start = 0;
  int32_t offset = 0;
  int32_t row_stride = 0;
  int32_t column_stride = 0;
};

struct Instruction {
  Handler handler = nullptr;
  Cells result = {};  // its columns are consecutive
  std::array<Cells, kMaxArity> operands = {};
  int32_t rows = 1;
  void (*kernel)(const Stream*, std::byte*, int64_t) = nullptr;
};

constexpr int kWidestInstruction = 4;  // in columns, which are 1, 2 or this many
constexpr int kMostInstructionTerms = 8;

// Each function gives null where it has no handler. A formula is a position in kFormulas, or else
// -1 for a copy. A `gathered` operand is read an element at a time, and so may have any strides.
struct InstructionKernels {
  // An operand's age counts the later results that are floats. With kRecent it is read from memory.
  Handler (*scalar)(int formula, DType, std::array<int, 2> ages);
  Handler (*map)(int formula, DType, int columns, std::array<bool, 2> gathered);
  // `interleaved` sums in the order of a matrix by a vector. Only the right may be read by rows.
  Handler (*product)(DType, int terms, bool interleaved, int columns, bool gathered);
  Handler call_kernel;  // on one element; it loses the recent results
  Handler stop;
};

}  // namespace ndb::cpu
