// The one exception type. The ABI's guard turns it into a status and a message.
#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ndbridge.h"

namespace ndb {

class Error : public std::runtime_error {
 public:
  Error(ndb_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  ndb_status status() const { return status_; }

  // The same cause under the name of an op or a function, in place of any name that it had.
  Error named(std::string_view name) const {
    const std::string prefix = name.empty() ? "" : std::string(name) + ": ";
    Error error(status_, prefix + (what() + prefix_length_));
    error.prefix_length_ = prefix.size();
    return error;
  }

 private:
  ndb_status status_;
  size_t prefix_length_ = 0;
};

inline std::string_view to_text(std::string_view text) { return text; }
std::string to_text(std::integral auto number) { return std::to_string(number); }

template <class... Parts>
std::string join(const Parts&... parts) {
  std::string text;
  ((text += to_text(parts)), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ndb_status status, const Parts&... parts) {
  throw Error(status, join(parts...));
}

// Refuses an invalid value unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(NDB_INVALID_VALUE, parts...);
}

}  // namespace ndb
