#include "interop.h"

namespace binding {
namespace {

int position_of(Signature& signature, PyObject* keyword) {
  for (int at = signature.required; at < Signature::kMost; ++at) {
    if (signature.interned[at] == keyword) return at;
  }
  for (int at = signature.required; at < Signature::kMost && signature.names[at] != nullptr; ++at) {
    if (PyUnicode_CompareWithASCIIString(keyword, signature.names[at]) != 0) continue;
    if (signature.interned[at] == nullptr)
      signature.interned[at] = PyUnicode_InternFromString(signature.names[at]);
    return signature.interned[at] != nullptr ? at : -1;
  }
  return -1;
}

}  // namespace

bool Signature::bind(PyObject* const* arguments, Py_ssize_t count, PyObject* keywords,
                     PyObject** given) {
  if (count < required) {
    PyErr_Format(PyExc_TypeError, "%s() is missing its argument '%s'", function, names[count]);
    return false;
  }
  if (count > positional) {
    PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, got %zd", function,
                 positional, count);
    return false;
  }
  for (int at = 0; at < count; ++at) given[at] = arguments[at];
  for (Py_ssize_t at = 0, end = keywords != nullptr ? PyTuple_Size(keywords) : 0; at < end; ++at) {
    PyObject* keyword = PyTuple_GetItem(keywords, at);
    const int position = position_of(*this, keyword);
    if (position < count) {
      PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", function,
                   position < 0 ? "an unexpected keyword" : "multiple values for", keyword);
      return false;
    }
    given[position] = arguments[count + at];
  }
  return true;
}

}  // namespace binding
