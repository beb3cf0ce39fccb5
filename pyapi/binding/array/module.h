// What the files of the `_array` extension share. They use no exceptions: a function that fails
// sets Python's error, and returns null or false.
#pragma once

#include <Python.h>

#include <cstring>
#include <initializer_list>
#include <utility>

#include "ndbridge.h"

namespace binding {

// Owns one reference, or none.
class Ref {
 public:
  explicit Ref(PyObject* object = nullptr) : object_(object) {}
  Ref(const Ref&) = delete;
  Ref& operator=(const Ref&) = delete;
  ~Ref() { Py_XDECREF(object_); }

  // NOLINTNEXTLINE(google-explicit-constructor): it goes straight to Python's API
  operator PyObject*() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_;
};

constexpr int kDTypeCount = NDB_COMPLEX128 + 1;
constexpr int64_t kItemSizes[kDTypeCount]{1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};

// Given by `configure`, and kept for ever.
struct Environment {
  PyObject* dtypes[kDTypeCount];
  PyObject* scalar_types[kDTypeCount];
  PyObject* device_names;
  PyObject* exceptions;  // a dict, by status
  PyObject* cast;        // cffi's
  PyObject* address_type;
  PyObject* handle_type;
  PyObject* open_traces;    // a set, of every thread's
  PyObject* script_traces;  // those of them that record calls of functions
  PyObject* slow_paths;     // a dict of Python functions, by name
};
extern Environment environment;

// Calls one of `slow_paths`. It fails if an argument is null.
PyObject* slow_path(const char* name, std::initializer_list<PyObject*> arguments);

// Raises the engine's last failure, unless Python's own caused it.
PyObject* raise_failure();
// Raises what stopped the engine with NDB_INTERRUPTED.
PyObject* raise_interruption();
bool add_interrupts(PyObject* module);

// A list or a tuple of what `make(position)` gives.
template <bool kList, class Make>
PyObject* sequence_of(Py_ssize_t count, const Make& make) {
  Ref sequence(kList ? PyList_New(count) : PyTuple_New(count));
  for (Py_ssize_t at = 0; sequence && at < count; ++at) {
    PyObject* item = make(at);
    if (item == nullptr) return nullptr;
    kList ? PyList_SetItem(sequence, at, item) : PyTuple_SetItem(sequence, at, item);
  }
  return sequence.release();
}

inline PyObject* tuple_of(const int64_t* values, Py_ssize_t count) {
  return sequence_of<false>(count, [&](Py_ssize_t at) { return PyLong_FromLongLong(values[at]); });
}

// For a table of methods or slots, which holds every function under one type.
template <class Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}
template <class Function>
void* as_slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

bool has_arguments(Py_ssize_t count, Py_ssize_t wanted);

}  // namespace binding
