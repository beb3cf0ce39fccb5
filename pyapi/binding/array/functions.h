// A function of the engine's table, as Python calls it.
#pragma once

#include "array.h"

namespace binding {

constexpr int kMostParameters = 10;

struct Function {
  ndb_function number;
  ndb_function_info info;
  int positional;  // how many parameters can be given by position
  int variadic;    // these three are parameters' positions, or -1
  int target;
  int fill;
  bool takes_scripts;
  PyObject* names[kMostParameters];
  PyObject* record;  // the class of its result, once it has given one
  PyMethodDef definition;
  PyMethodDef method;  // its signature calls the first parameter `self`
};

// Takes over a result that is a list, and gives a list or a tuple.
PyObject* take_items(const ndb_value& list, bool as_list, Target target);

// Null if there is none.
Function* function_named(const char* group, const char* name);

// There is an argument, or null to leave it out, for each of the first `count` parameters.
PyObject* invoke(Function& function, PyObject* const* arguments, int count);

}  // namespace binding
