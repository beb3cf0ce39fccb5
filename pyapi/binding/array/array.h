// The NDArray object: a handle, or the symbol of a value in a trace.
#pragma once

#include "module.h"

namespace binding {

// Whether `+=` writes to an array without axes. If not, it gives a new value, as NumPy's scalars
// do.
enum class Target : uint8_t { never, always, if_shared };

struct Array {
  PyObject ob_base;
  ndb_array* handle;       // null while it is traced
  const int64_t* lengths;  // the handle's
  int32_t rank;
  int8_t dtype;
  int8_t device;
  Target target;
  bool is_free;       // it is traced, and `shape` is only an example
  PyObject* shape;    // made when it is first asked for, unless the array is traced
  PyObject* pointer;  // likewise the handle, as cffi has it
  PyObject* symbol;
  PyObject* weak_references;
  Array* former;  // owns a handle that was replaced while a call may have been using it
};

// Calls use their arrays' handles without retaining them. This counts those of every thread.
extern int64_t calls_in_progress;

extern PyTypeObject* array_type;

inline bool is_array(PyObject* object) { return Py_TYPE(object) == array_type; }
inline Array& as_array(PyObject* object) { return *reinterpret_cast<Array*>(object); }
inline bool is_concrete(PyObject* object) {
  return is_array(object) && as_array(object).handle != nullptr;
}

// Takes over a handle, or raises the failure that a null one stands for.
PyObject* wrap(ndb_array* handle);

int64_t length_of(const Array& array, int axis);

// 1 or 0, or -1 for a failure.
int is_scalar(PyObject* array);

bool add_array_type(PyObject* module);

// What the other files give the type and the module.
PyType_Slot* add_operator_slots(PyType_Slot* slots);
PyType_Slot* add_element_slots(PyType_Slot* slots);
PyType_Slot* add_indexing_slots(PyType_Slot* slots);
PyObject* item(PyObject* array, PyObject* unused);
PyObject* tolist(PyObject* array, PyObject* unused);
PyObject* reshape(PyObject* array, PyObject* arguments);
PyObject* transpose(PyObject* array, PyObject* arguments);
PyObject* get_transposed(PyObject* array, void* unused);
PyObject* get_matrices_transposed(PyObject* array, void* unused);

bool add_interop(PyObject* module);
bool find_operators();
bool add_functions(PyObject* module);
extern PyMethodDef handle_functions[];
extern PyMethodDef op_functions[];
extern PyMethodDef gradient_functions[];

}  // namespace binding
