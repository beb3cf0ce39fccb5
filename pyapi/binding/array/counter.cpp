// A random generator's counter. Python's lock makes each change of it atomic.
#include <pthread.h>

#include "interop.h"

namespace binding {
namespace {

// It is kept in a bytearray, where a trace's guards can see it.
struct Counter {
  uint64_t key;
  uint64_t draw;
  uint64_t unseeded_in;  // the generation for which the system chose the stream, or 0
};

// One more in a forked child, even if Python was not told of the fork.
uint64_t generation = 1;

Counter* counter_in(PyObject* bytes) {
  if (PyByteArray_CheckExact(bytes) && PyByteArray_Size(bytes) == sizeof(Counter))
    return reinterpret_cast<Counter*>(PyByteArray_AsString(bytes));
  PyErr_SetString(PyExc_TypeError, "expected a generator's counter");
  return nullptr;
}

// new_counter(key, draw, is_seeded)
PyObject* new_counter(PyObject* /*module*/, PyObject* arguments) {
  unsigned long long key = 0, draw = 0;
  int is_seeded = 0;
  if (PyArg_ParseTuple(arguments, "KKp", &key, &draw, &is_seeded) == 0) return nullptr;
  const Counter counter{key, draw, is_seeded != 0 ? 0 : generation};
  return PyByteArray_FromStringAndSize(reinterpret_cast<const char*>(&counter), sizeof counter);
}

// claim_draws(counter, draws)
PyObject* claim_draws(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (!has_arguments(count, 2)) return nullptr;
  const uint64_t draws = PyLong_AsUnsignedLongLong(arguments[1]);
  Counter* counter = PyErr_Occurred() == nullptr ? counter_in(arguments[0]) : nullptr;
  if (counter == nullptr) return nullptr;
  if (counter->unseeded_in != 0 && counter->unseeded_in != generation) return Py_NewRef(Py_None);
  constexpr int64_t kWords = 2;
  ndb_array* state = ndb_array_empty(NDB_UINT64, &kWords, 1, NDB_CPU);
  if (state == nullptr) return raise_failure();
  std::memcpy(data_of(state), counter, kWords * sizeof(uint64_t));
  counter->draw += draws;
  return wrap(state);
}

// return_draws(counter, key, first, draws)
PyObject* return_draws(PyObject* /*module*/, PyObject* arguments) {
  PyObject* bytes = nullptr;
  unsigned long long key = 0, first = 0, draws = 0;
  if (PyArg_ParseTuple(arguments, "OKKK", &bytes, &key, &first, &draws) == 0) return nullptr;
  Counter* counter = counter_in(bytes);
  if (counter == nullptr) return nullptr;
  if (counter->key == key && counter->draw == first + draws) counter->draw = first;
  return Py_NewRef(Py_None);
}

PyMethodDef functions[] = {{"new_counter", new_counter, METH_VARARGS, nullptr},
                           {"claim_draws", as_method(claim_draws), METH_FASTCALL, nullptr},
                           {"return_draws", return_draws, METH_VARARGS, nullptr},
                           {}};

}  // namespace

bool add_counter(PyObject* module) {
  if (pthread_atfork(nullptr, nullptr, [] { ++generation; }) != 0)
    return PyErr_NoMemory() != nullptr;
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace binding
