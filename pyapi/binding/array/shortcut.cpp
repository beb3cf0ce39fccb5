// A compiled function's way from plain positional arguments straight to a program. Whatever it
// cannot answer, a failure included, it leaves to Python, having changed nothing.
#include <Python.h>
#include <structmember.h>

#include <algorithm>
#include <new>
#include <span>

#include "call.h"
#include "guards.h"

namespace binding {
namespace {

bool check_position(bool is_valid) {
  if (!is_valid) PyErr_SetString(PyExc_IndexError, "a position lies outside the table");
  return is_valid;
}

// What an argument must be like.
struct Pattern {
  PyTypeObject* type;
  PyObject* value;  // of a static argument; an array's shape
  const int64_t* lengths;
  int32_t rank;
  int8_t dtype;
  int8_t device;
  bool is_scalar;

  bool matches(PyObject* given) const {
    if (Py_TYPE(given) != type) return false;
    if (type == &PyFloat_Type) return !__builtin_isnan(PyFloat_AsDouble(given));
    if (type != array_type) return PyObject_RichCompareBool(given, value, Py_EQ) == 1;
    const Array& array = as_array(given);
    bool same = array.handle != nullptr && array.rank == rank && array.dtype == dtype &&
                array.device == device;
    for (int axis = 0; same && axis < rank; ++axis) same = array.lengths[axis] == lengths[axis];
    return same && (rank > 0 || (binding::is_scalar(given) == 1) == is_scalar);
  }
};

// Python's own arithmetic on one or two numbers. Each is at a position in the table, or a constant.
struct Step {
  PyObject* function;
  Py_ssize_t positions[2];
  PyObject* constants[2];

  bool read(PyObject* given, Py_ssize_t table_length) {
    positions[1] = -1;
    return PyArg_ParseTuple(given, "OnO|nO", &function, positions, constants, positions + 1,
                            constants + 1) != 0 &&
           check_position(std::max(positions[0], positions[1]) < table_length);
  }

  PyObject* run(PyObject* const* table) const {
    const auto operand = [&](int at) {
      return positions[at] < 0 ? constants[at] : table[positions[at]];
    };
    return PyObject_CallFunctionObjArgs(function, operand(0), operand(1), nullptr);
  }
};

// It never changes, but for `used`. All that it points to belongs to `parts` or lies in `memory`.
struct Shortcut {
  PyObject ob_base;
  PyObject* parts;
  void* memory;
  long long used;
  std::span<Pattern> patterns;
  std::span<Guard> guards;
  std::span<Step> steps;
  std::span<Py_ssize_t> sources;
  const ndb_reads* reads;
  const ndb_program* program;
  Py_ssize_t output_count;
  PyObject* finish;
};

PyTypeObject* shortcut_type;
long long last_tick = 0;

Shortcut& as_shortcut(PyObject* object) { return *reinterpret_cast<Shortcut*>(object); }

template <class T>
std::span<T> carve(char*& memory, Py_ssize_t count) {
  return {reinterpret_cast<T*>(std::exchange(memory, memory + count * sizeof(T))),
          static_cast<size_t>(count)};
}

// `given` is (type, value), or for an array (NDArray, shape, dtype, device, is_scalar).
bool read_pattern(PyObject* given, Pattern& pattern, char*& memory) {
  int is_scalar = 0;
  if (PyArg_ParseTuple(given, "O!O|bbp", &PyType_Type, &pattern.type, &pattern.value,
                       &pattern.dtype, &pattern.device, &is_scalar) == 0)
    return false;
  if (pattern.type != array_type) return true;
  const Py_ssize_t rank = std::clamp<Py_ssize_t>(PyTuple_Size(pattern.value), 0, NDB_MAX_RANK);
  const std::span<int64_t> lengths = carve<int64_t>(memory, rank);
  for (Py_ssize_t axis = 0; axis < rank; ++axis)
    lengths[axis] = PyLong_AsLongLong(PyTuple_GetItem(pattern.value, axis));
  pattern.lengths = lengths.data();
  pattern.rank = static_cast<int32_t>(rank);
  pattern.is_scalar = is_scalar != 0;
  return PyErr_Occurred() == nullptr;
}

// The arguments are described in _array.pyi.
PyObject* create(PyTypeObject* type, PyObject* parts, PyObject* /*keywords*/) {
  Ref object(PyType_GenericAlloc(type, 0));
  if (!object) return nullptr;
  Shortcut& self = as_shortcut(object);
  self.parts = Py_NewRef(parts);
  PyObject *patterns = nullptr, *guards = nullptr, *sources = nullptr, *owners = nullptr;
  PyObject *reads = nullptr, *steps = nullptr, *program = nullptr;
  if (PyArg_ParseTuple(parts, "O!O!OOO!O!nOO", &PyTuple_Type, &patterns, &PyTuple_Type, &guards,
                       &reads, &program, &PyTuple_Type, &steps, &PyTuple_Type, &sources,
                       &self.output_count, &self.finish, &owners) == 0)
    return nullptr;
  self.memory = PyMem_Calloc(
      1, PyTuple_Size(patterns) * (sizeof(Pattern) + NDB_MAX_RANK * sizeof(int64_t)) +
             PyTuple_Size(guards) * sizeof(Guard) + PyTuple_Size(steps) * sizeof(Step) +
             PyTuple_Size(sources) * sizeof(Py_ssize_t));
  if (self.memory == nullptr) return PyErr_NoMemory();
  auto* memory = static_cast<char*>(self.memory);
  self.guards = carve<Guard>(memory, PyTuple_Size(guards));
  self.steps = carve<Step>(memory, PyTuple_Size(steps));
  self.sources = carve<Py_ssize_t>(memory, PyTuple_Size(sources));
  self.patterns = carve<Pattern>(memory, PyTuple_Size(patterns));
  for (Py_ssize_t at = 0; at < std::ssize(self.patterns); ++at) {
    if (!read_pattern(PyTuple_GetItem(patterns, at), self.patterns[at], memory)) return nullptr;
  }
  for (Py_ssize_t at = 0; at < std::ssize(self.guards); ++at)
    new (&self.guards[at]) Guard(PyTuple_GetItem(guards, at));
  Py_ssize_t table_length = std::ssize(self.patterns);
  for (Py_ssize_t at = 0; at < std::ssize(self.steps); ++at) {
    if (!self.steps[at].read(PyTuple_GetItem(steps, at), table_length++)) return nullptr;
  }
  for (Py_ssize_t at = 0; at < std::ssize(self.sources); ++at) {
    const Py_ssize_t source = self.sources[at] = PyLong_AsSsize_t(PyTuple_GetItem(sources, at));
    if (!check_position(source >= 0 && source < table_length)) return nullptr;
  }
  self.reads = reads == Py_None ? nullptr : static_cast<ndb_reads*>(PyLong_AsVoidPtr(reads));
  self.program = static_cast<ndb_program*>(PyLong_AsVoidPtr(program));
  return PyErr_Occurred() != nullptr ? nullptr : object.release();
}

void destroy(PyObject* self) {
  PyObject_GC_UnTrack(self);
  PyMem_Free(as_shortcut(self).memory);
  Py_XDECREF(as_shortcut(self).parts);
  PyObject_GC_Del(self);
  Py_DECREF(reinterpret_cast<PyObject*>(shortcut_type));
}

// The cache that holds it breaks any cycle.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(as_shortcut(self).parts);
  return 0;
}

// Python's path will meet the same error, and report it better. It would not meet a Ctrl-C.
PyObject* give_up() {
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) return nullptr;
  PyErr_Clear();
  return Py_NewRef(Py_None);
}

PyObject* result_of(const Shortcut& self, std::span<ndb_array*> outputs) {
  if (self.finish == Py_None) return wrap(outputs[0]);
  size_t taken = 0;
  const auto take = [&](Py_ssize_t) { return wrap(outputs[taken++]); };
  const bool is_tuple = self.finish == reinterpret_cast<PyObject*>(&PyTuple_Type);
  Ref arrays(is_tuple ? sequence_of<false>(self.output_count, take)
                      : sequence_of<true>(self.output_count, take));
  std::ranges::for_each(outputs.subspan(taken), ndb_array_release);
  if (!arrays || is_tuple || self.finish == reinterpret_cast<PyObject*>(&PyList_Type))
    return arrays.release();
  return PyObject_CallFunctionObjArgs(self.finish, static_cast<PyObject*>(arrays), nullptr);
}

PyObject* run(Shortcut& self, PyObject* arguments) {
  for (const Guard& guard : self.guards) {
    if (const int held = guard.holds(); held <= 0) return held < 0 ? nullptr : Py_NewRef(Py_None);
  }
  if (self.reads != nullptr && !arrays_hold(self.reads)) return Py_NewRef(Py_None);
  self.used = ++last_tick;
  Call call;
  auto* table = call.allocate<PyObject*>(std::ssize(self.patterns) + std::ssize(self.steps));
  auto* inputs = table != nullptr ? call.allocate<ndb_value>(std::ssize(self.sources)) : nullptr;
  auto* outputs = inputs != nullptr ? call.allocate<ndb_array*>(self.output_count) : nullptr;
  if (outputs == nullptr) return nullptr;
  Py_ssize_t filled = 0;
  for (; filled < std::ssize(self.patterns); ++filled)
    table[filled] = PyTuple_GetItem(arguments, filled);
  for (const Step& step : self.steps) {
    PyObject* number = table[filled++] = call.keep(step.run(table));
    if (number == nullptr) return give_up();
  }
  for (size_t at = 0; at < self.sources.size(); ++at) {
    // A power's type depends on the values, and an int would not promote as the trace's float did.
    PyObject* input = table[self.sources[at]];
    if (PyLong_CheckExact(input) || !read_simple(input, inputs[at])) return give_up();
  }
  const ndb_status status = ndb_program_call(self.program, inputs, std::ssize(self.sources),
                                             outputs, self.output_count, call.caller());
  call.resume();
  if (status != NDB_OK) return status == NDB_INTERRUPTED ? raise_failure() : Py_NewRef(Py_None);
  return result_of(self, {outputs, static_cast<size_t>(self.output_count)});
}

// take_shortcut(shortcuts, arguments), both tuples.
PyObject* take_shortcut(PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
  if (!has_arguments(count, 2)) return nullptr;
  const Py_ssize_t shortcuts = PyTuple_Size(given[0]);
  const Py_ssize_t arguments = PyTuple_Size(given[1]);
  if (shortcuts < 0 || arguments < 0) return nullptr;
  // A trace must see the call, or learn of its guards.
  if (PySet_Size(environment.open_traces) > 0) return Py_NewRef(Py_None);
  for (Py_ssize_t number = 0; number < shortcuts; ++number) {
    PyObject* candidate = PyTuple_GetItem(given[0], number);
    if (Py_TYPE(candidate) != shortcut_type) continue;
    const std::span<Pattern> patterns = as_shortcut(candidate).patterns;
    bool matches = std::ssize(patterns) == arguments;
    for (Py_ssize_t at = 0; matches && at < arguments; ++at)
      matches = patterns[at].matches(PyTuple_GetItem(given[1], at));
    if (matches) return run(as_shortcut(candidate), given[1]);
  }
  return Py_NewRef(Py_None);
}

PyObject* tick(PyObject* /*module*/, PyObject* /*unused*/) {
  return PyLong_FromLongLong(++last_tick);
}

PyMethodDef functions[] = {{"take_shortcut", as_method(take_shortcut), METH_FASTCALL, nullptr},
                           {"tick", tick, METH_NOARGS, nullptr},
                           {}};
PyMemberDef members[] = {{"used", T_LONGLONG, offsetof(Shortcut, used), READONLY, nullptr}, {}};

}  // namespace

bool add_shortcuts(PyObject* module) {
  PyType_Slot slots[] = {{Py_tp_new, as_slot(create)},
                         {Py_tp_dealloc, as_slot(destroy)},
                         {Py_tp_traverse, as_slot(traverse)},
                         {Py_tp_members, members},
                         {}};
  PyType_Spec spec = {"ndbridge._core._array.Shortcut", sizeof(Shortcut), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
  shortcut_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return shortcut_type != nullptr && PyModule_AddType(module, shortcut_type) == 0 &&
         PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace binding
