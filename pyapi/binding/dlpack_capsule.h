/* DLPack's capsules. cffi cannot return a Python object, so a new capsule is appended to a list. */
#pragma once

#include <stdlib.h>

#include "dlpack_types.h"
#include "ndbridge.h"

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2 };

static const char* capsule_name(bool versioned) {
  return versioned ? "dltensor_versioned" : "dltensor";
}

/* A consumer renames the capsule, and from then on calls the deleter itself. */
static void delete_if_unconsumed(PyObject* capsule) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback); /* a deleter may run Python code */
  if (PyCapsule_IsValid(capsule, capsule_name(true))) {
    DLManagedTensorVersioned* managed = PyCapsule_GetPointer(capsule, capsule_name(true));
    if (managed->deleter) managed->deleter(managed);
  } else if (PyCapsule_IsValid(capsule, capsule_name(false))) {
    DLManagedTensor* managed = PyCapsule_GetPointer(capsule, capsule_name(false));
    if (managed->deleter) managed->deleter(managed);
  }
  PyErr_Restore(type, value, traceback);
}

/* Needs the GIL. The new capsule owns `managed` only if this succeeds. */
static bool append_capsule(uintptr_t list, void* managed, bool versioned) {
  PyObject* capsule = PyCapsule_New(managed, capsule_name(versioned), NULL);
  const bool appended = capsule && PyList_Append((PyObject*)list, capsule) == 0;
  if (appended) PyCapsule_SetDestructor(capsule, delete_if_unconsumed);
  Py_XDECREF(capsule);
  PyErr_Clear();
  return appended;
}

/* One allocation. It holds no Python object, so any thread may free it at any time. */
typedef struct {
  union {
    DLManagedTensor legacy;
    DLManagedTensorVersioned versioned;
  };
  ndb_array* array;
  int64_t shape[NDB_MAX_RANK];
  int64_t strides[NDB_MAX_RANK];
} Export;

static void free_export(Export* exported) {
  ndb_array_release(exported->array);
  free(exported);
}
static void delete_legacy(DLManagedTensor* self) { free_export(self->manager_ctx); }
static void delete_versioned(DLManagedTensorVersioned* self) { free_export(self->manager_ctx); }

/* Appends a capsule that shares the array's memory. False if memory ran out. */
static bool export_capsule(ndb_array* array, bool versioned, uint64_t flags, DLDataType dtype,
                           uintptr_t list) {
  ndb_array_info info;
  if (ndb_array_describe(array, &info) != NDB_OK) return false;
  Export* exported = malloc(sizeof(Export));
  if (!exported) return false;

  const DLDevice host = {DLPACK_CPU, 0}, gpu = {DLPACK_CUDA, info.device - NDB_CUDA};
  DLTensor tensor = {.data = info.view.data,
                     .device = info.device == NDB_CPU ? host : gpu,
                     .ndim = info.view.rank,
                     .dtype = dtype,
                     .shape = exported->shape,
                     .strides = exported->strides};
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    tensor.shape[axis] = info.view.shape[axis];
    tensor.strides[axis] = info.view.strides[axis];
    if (tensor.shape[axis] == 0) tensor.data = NULL;
  }
  if (versioned) {
    exported->versioned =
        (DLManagedTensorVersioned){{1, 0}, exported, delete_versioned, flags, tensor};
  } else {
    exported->legacy = (DLManagedTensor){tensor, exported, delete_legacy};
  }
  exported->array = ndb_array_expose(array, true);

  const PyGILState_STATE state = PyGILState_Ensure();
  const bool appended = exported->array && append_capsule(list, exported, versioned);
  PyGILState_Release(state);
  if (!appended) free_export(exported);
  return appended;
}

/* Marks a producer's capsule as used, and appends a private one that owns its tensor instead.
 * Returns the managed tensor, or NULL if `capsule` is not an unused capsule of this kind. */
static void* consume_capsule(uintptr_t capsule, bool versioned, uintptr_t list) {
  const PyGILState_STATE state = PyGILState_Ensure();
  void* managed = PyCapsule_GetPointer((PyObject*)capsule, capsule_name(versioned));
  PyErr_Clear();
  if (managed && append_capsule(list, managed, versioned)) {
    PyCapsule_SetName((PyObject*)capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
  } else {
    managed = NULL;
  }
  PyGILState_Release(state);
  return managed;
}
