// The methods that overwrite an array.
#include "functions.h"
#include "interop.h"

namespace binding {
namespace {

PyObject* assign(PyObject* target, PyObject* value) {
  static Function& set = *function_named("array", "set");
  PyObject* arguments[]{target, value};
  return value != nullptr ? invoke(set, arguments, 2) : nullptr;
}

PyObject* fill(PyObject* self, PyObject* value) {
  return Ref(assign(self, value)) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* copy_to(PyObject* self, PyObject* target) { return assign(target, self); }

PyObject* sort(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  static Function& sorted = *function_named("", "sort");
  static Signature signature{"sort", 0, 1, {"axis"}};
  PyObject* given[1 + Signature::kMost]{self};
  if (!signature.bind(arguments, count, keywords, given + 1)) return nullptr;
  if (given[1] == Py_None)
    return PyErr_Format(PyExc_TypeError, "sort: the axis must be an integer");
  return fill(self, Ref(invoke(sorted, given, given[1] != nullptr ? 2 : 1)));
}

}  // namespace

PyMethodDef assignment_methods[] = {
    {"fill", fill, METH_O, "fill($self, value, /)\n--\n\nAs `set`, but it returns nothing."},
    {"copy_to", copy_to, METH_O,
     "copy_to($self, target, /)\n--\n\n"
     "Writes these values into `target`, converted to its dtype. Returns `target`."},
    {"sort", as_method(sort), METH_FASTCALL | METH_KEYWORDS,
     "sort($self, /, axis=-1)\n--\n\nSorts in place."},
    {}};

}  // namespace binding
