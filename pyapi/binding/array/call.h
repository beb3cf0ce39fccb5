// One call of the engine: its arguments as the ABI's values, and its ways back into Python.
#pragma once

#include "array.h"

namespace binding {

// Field by field: built elsewhere and copied, a value would stall the processor.
inline void start(ndb_value& value, int32_t kind) {
  value.kind = kind;
  value.flags = 0;
  value.dtype = NDB_NO_DTYPE;
  value.token = nullptr;
}

bool read_integer(PyObject* integer, ndb_value& value);

// For what needs no conversion: a concrete array, a float, an int or a bool. It sets an error only
// for an integer that no dtype holds.
inline bool read_simple(PyObject* object, ndb_value& value) {
  if (is_concrete(object)) {
    start(value, NDB_VALUE_ARRAY);
    value.array = as_array(object).handle;
    value.token = object;
    return true;
  }
  if (PyFloat_CheckExact(object)) {
    start(value, NDB_VALUE_REAL);
    value.real = PyFloat_AsDouble(object);
    return true;
  }
  return (PyLong_CheckExact(object) || PyBool_Check(object)) && read_integer(object, value);
}

// It holds Python's lock until the engine has long work to do.
class Call {
 public:
  Call() { ++calls_in_progress; }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    --calls_in_progress;
    for (int at = 0; at < kept_count_; ++at) Py_DECREF(kept_[at]);
    Py_XDECREF(more_kept_);
  }

  const ndb_caller* caller() const { return &caller_; }
  bool has_traced_values() const { return caller_.record != nullptr; }

  // Takes the lock back. It comes straight after the engine's call.
  void resume() {
    if (paused_ != nullptr) PyEval_RestoreThread(std::exchange(paused_, nullptr));
  }

  // Converts an argument as `takes` asks. A fill that is no array or number is read in `dtype`.
  bool read(int32_t takes, PyObject* object, ndb_value& value, ndb_dtype dtype = NDB_NO_DTYPE);

  // For an operand that is not traced and needs no Python code. False may come with no error.
  bool read_concrete(PyObject* object, ndb_value& value) {
    return read_simple(object, value) || read_foreign(object, value);
  }

  bool read_attributes(PyObject* dict, const ndb_attribute*& attributes, int64_t& count);

  // Holds a new reference until the call ends, and gives it back borrowed.
  PyObject* keep(PyObject* object);

  template <class T>
  T* allocate(Py_ssize_t count) {
    const auto bytes = static_cast<size_t>(count) * sizeof(T);
    if (bytes > sizeof room_ - used_) return static_cast<T*>(allocate_more(bytes));
    return reinterpret_cast<T*>(room_ + std::exchange(used_, used_ + bytes));
  }

 private:
  static constexpr int kMostKept = 8;

  void* allocate_more(size_t bytes);
  bool read_foreign(PyObject* object, ndb_value& value);
  bool read_array(PyObject* array, ndb_value& value);
  bool read_operand(int32_t takes, PyObject* object, ndb_value& value, ndb_dtype dtype);
  bool read_integers(PyObject* object, ndb_value& value, int depth);
  bool read_index(PyObject* object, ndb_value& value);
  bool read_attribute(PyObject* name, PyObject* setting, ndb_attribute& attribute);
  template <class Read>
  bool read_list(PyObject* sequence, ndb_value& value, const Read& read_item);

  static void pause(void* call);
  static bool record(void* call, ndb_op op, const ndb_attribute* attributes,
                     int64_t attribute_count, const ndb_value* operands, int64_t count,
                     ndb_value* result);
  static bool ask(void* call, int32_t request, const ndb_value* value, const char* text,
                  ndb_value* result);
  bool answer(PyObject* array, ndb_value& result);

  ndb_caller caller_{this, pause, nullptr, nullptr};
  PyThreadState* paused_ = nullptr;
  int kept_count_ = 0;
  size_t used_ = 0;
  PyObject* more_kept_ = nullptr;
  PyObject* kept_[kMostKept];
  alignas(ndb_value) char room_[16 * sizeof(ndb_value)];
};

// A new reference to the array or the number that the engine lends.
PyObject* object_for(const ndb_value& value);

}  // namespace binding
