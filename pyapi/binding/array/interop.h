// Arrays and numbers that are not ndbridge's own: Python's, NumPy's and DLPack's.
#pragma once

#include "array.h"

namespace binding {

inline void* data_of(const ndb_array* array) {
  ndb_array_info info;
  ndb_array_describe(array, &info);
  return info.view.data;
}

// ---- signature.cpp ----

// The parameters of a function that is not in the engine's table.
struct Signature {
  static constexpr int kMost = 4;

  // Puts each argument in its place in `given`, which holds the defaults.
  bool bind(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords, PyObject** given);

  const char* function;
  int required;  // these come first, and only by position
  int positional;
  const char* names[kMost];
  PyObject* interned[kMost] = {};
};

// ---- conversion.cpp ----

// An array over memory that `owner` keeps alive.
ndb_array* borrow(ndb_device device, const ndb_view& view, PyObject* owner);

// `asarray`, for a dtype's number. `device` and `copy` may be None.
PyObject* convert(PyObject* object, ndb_dtype dtype, PyObject* device, PyObject* copy);

// ---- numbers.cpp ----

// For a real NumPy scalar or a primitive, but not for a subclass. It sets no error.
bool read_typed_number(PyObject* object, ndb_value& value);

// A number or nested lists of them, in a dtype that can be cast to `wanted` with no further check.
// Null, with no error, for anything unusual or wrong.
ndb_array* array_of_numbers(PyObject* object, ndb_dtype wanted);

// ---- numpy.cpp ----

extern PyTypeObject* numpy_type;
inline bool is_numpy(PyObject* object) { return Py_TYPE(object) == numpy_type; }

// The dtype of a NumPy array whose memory the engine can use as it is, or else NDB_NO_DTYPE.
ndb_dtype shareable_dtype(PyObject* object);
// For such an array. Null is the engine's failure.
ndb_array* borrow_numpy(PyObject* array, ndb_dtype dtype);
// Null, with no error, unless it is small and row-major.
ndb_array* copy_small_numpy(PyObject* array, ndb_dtype dtype);

// ---- What each gives the module and the type ----

bool add_counter(PyObject* module);
bool add_numpy(PyObject* module);
extern PyMethodDef assignment_methods[];
extern PyMethodDef numpy_methods[];
extern PyMethodDef dlpack_functions[];
extern PyMethodDef dlpack_methods[];
extern PyMethodDef number_functions[];
extern PyMethodDef number_methods[];

}  // namespace binding
