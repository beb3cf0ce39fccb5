// The check of a trace's guards, which comes before every call of a compiled function.
#pragma once

#include "module.h"

namespace binding {

// It borrows the parts of a tuple (read, arguments, value, ...), and holds if `read(*arguments)` is
// still that value. With None to read, the arguments are a dict, a key and a default.
class Guard {
 public:
  explicit Guard(PyObject* guard);

  // 1 or 0, or -1 for a failure.
  int holds() const;

 private:
  enum class Kind : uint8_t { item, attribute, call };

  Kind kind_ = Kind::call;
  PyObject* first_;   // the dict, the attribute's owner, or the function
  PyObject* second_;  // the key, the name, or the arguments
  PyObject* default_ = nullptr;
  PyObject* value_;
};

bool arrays_hold(const ndb_reads* reads);

bool add_guards(PyObject* module);
bool add_shortcuts(PyObject* module);

}  // namespace binding
