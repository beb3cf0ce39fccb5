// A program whose lengths may be free: calls of functions, ops, and arithmetic on lengths.
// docs/ndb-format.md has the grammar.
#pragma once

#include "functions/table.h"
#include "program/graph_builder.h"

namespace ndb {

constexpr int64_t kFree = -1;
constexpr int kDeepestFunction = 16;

// With kFree for any length.
bool fits(const Dims& shape, const Dims& pattern);
// As in "(any, 3)".
std::string shown(const Dims& pattern);

// A statement's argument.
struct Term {
  enum class Kind : uint8_t { literal, text, name, list, slice };

  Kind kind = Kind::literal;
  ndb_value literal = {};  // of a name, only the flags count
  std::string text = {};
  int slot = -1;
  std::vector<Term> items = {};
};

struct Statement {
  enum class Kind : uint8_t { op, call, length, element, number, guard };

  Kind kind;
  const Op* op = nullptr;  // of a number too
  const functions::Function* function = nullptr;
  std::vector<Term> arguments = {};
  std::vector<std::pair<std::string, Term>> attributes = {};
  std::vector<int> results = {};
  std::vector<Type> types = {};  // of results that are arrays
  std::string reason = {};       // what the traced function did that it stands for
  std::vector<int> reads = {};
  bool narrows = false;
};

// Each name has a slot, which holds an array or a number.
struct Script {
  struct Port {
    int slot;
    Type type;
    std::string name;
  };

  std::vector<Port> inputs;
  std::vector<Port> constants;
  std::vector<Port> outputs;
  std::vector<int> parameters;  // integers that the caller gives
  std::vector<std::pair<int, Value>> scalars;
  std::vector<Statement> statements;
  std::vector<size_t> last_reads;  // by slot; an output's is past the statements
};

bool is_script(std::string_view text);
// `source` names the text in messages.
Script parse_script(std::string_view text, std::string_view source);

// The script as a function of its first inputs. `captured` are the others, and then its constants.
Body body_of(std::string_view text, Values captured, std::vector<int64_t> lengths);

}  // namespace ndb
