// Carries out a script's statements, on arrays or on any recorder's values.
#pragma once

#include <variant>

#include "script/script.h"

namespace ndb {

class Frame {
 public:
  using Slot = std::variant<Scalar, Value>;

  Frame() = default;
  // `arrays` are the inputs, and then the constants.
  Frame(const Script& script, std::span<const Value> arrays, std::span<const int64_t> parameters);

  // It changes nothing if it fails. What no later statement reads is then dropped.
  void run(const Script& script, size_t position);
  Values outputs(const Script& script) const;

  std::unordered_map<int, Slot> slots;
};

Values replayed(const Script& script, std::span<const Value> arrays,
                std::span<const int64_t> parameters);

// What the last statement, a call, gives, whatever it declares.
Values last_results(const Script& script, std::span<const Value> arrays,
                    std::span<const int64_t> parameters);

}  // namespace ndb
