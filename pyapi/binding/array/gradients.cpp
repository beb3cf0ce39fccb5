// Hands a gradient's tape to the engine's sweep.
#include "call.h"
#include "functions.h"

namespace binding {
namespace {

// A step is a tuple: (rule, attributes, operands, first result, number of results). The rule of an
// opaque call is a function of (gradients, uses, wanted) that gives a list.
struct TapeCall : Call {
  bool read_all(PyObject* values, PyObject* given_steps) {
    ndb_value list;
    steps = keep(PySequence_Tuple(given_steps));
    if (steps == nullptr || !read(NDB_TAKES_ARRAYS, values, list)) return false;
    tape.values = list.items;
    tape.value_count = list.count;
    tape.step_count = PyTuple_Size(steps);
    auto* slots = allocate<ndb_step>(tape.step_count);
    tape.steps = slots;
    for (Py_ssize_t at = 0; slots != nullptr && at < tape.step_count; ++at) {
      if (!read_step(PyTuple_GetItem(steps, at), slots[at])) return false;
    }
    return slots != nullptr;
  }

  bool read_step(PyObject* given, ndb_step& step) {
    PyObject *rule = nullptr, *attributes = nullptr, *operands = nullptr;
    Py_ssize_t first = 0, count = 0;
    if (PyArg_ParseTuple(given, "OO!O!nn", &rule, &PyDict_Type, &attributes, &PyList_Type,
                         &operands, &first, &count) == 0)
      return false;
    auto* numbers = allocate<int64_t>(PyList_Size(operands));
    if (numbers == nullptr) return false;
    step = {nullptr, nullptr, 0, numbers, PyList_Size(operands), first, count};
    for (Py_ssize_t at = 0; at < step.operand_count; ++at)
      numbers[at] = PyLong_AsSsize_t(PyList_GetItem(operands, at));
    if (PyUnicode_Check(rule)) step.rule = PyUnicode_AsUTF8AndSize(rule, nullptr);
    return PyErr_Occurred() == nullptr &&
           read_attributes(attributes, step.attributes, step.attribute_count);
  }

  static bool pull_back(void* context, int64_t step, const ndb_value* gradients,
                        const int64_t* uses, const int64_t* wanted, int64_t wanted_count,
                        ndb_value* shares) {
    TapeCall& call = *static_cast<TapeCall*>(context);
    call.resume();
    const int64_t count = call.tape.steps[step].result_count;
    PyObject* rule = PyTuple_GetItem(PyTuple_GetItem(call.steps, step), 0);
    PyObject* found = call.keep(PyObject_CallFunction(
        rule, "NNN",
        sequence_of<true>(count, [&](Py_ssize_t at) { return object_for(gradients[at]); }),
        tuple_of(uses, count), tuple_of(wanted, wanted_count)));
    return found != nullptr && call.read(NDB_TAKES_ARRAYS, found, *shares);
  }

  ndb_tape tape{nullptr, 0, 0, nullptr, 0, this, pull_back};
  PyObject* steps = nullptr;
};

// tape_gradients(values, input_count, steps, output)
PyObject* tape_gradients(PyObject* /*module*/, PyObject* arguments) {
  PyObject *values = nullptr, *steps = nullptr;
  Py_ssize_t input_count = 0, output = 0;
  TapeCall call;
  if (PyArg_ParseTuple(arguments, "OnOn", &values, &input_count, &steps, &output) == 0 ||
      !call.read_all(values, steps))
    return nullptr;
  call.tape.input_count = input_count;
  ndb_value found;
  const ndb_status status = ndb_tape_gradients(&call.tape, output, call.caller(), &found);
  call.resume();
  return status == NDB_OK ? take_items(found, true, Target::never) : raise_failure();
}

}  // namespace

PyMethodDef gradient_functions[] = {{"tape_gradients", tape_gradients, METH_VARARGS, nullptr}, {}};

}  // namespace binding
