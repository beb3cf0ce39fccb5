/* Lets the engine borrow memory that a Python object owns.
 *
 * The last array may go on any thread, or after the interpreter has. Python ends a thread that
 * asks for the GIL during shutdown by unwinding it, which from inside the engine's destructors
 * would abort the process. So releases stop before shutdown begins, and later owners are left.
 */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "ndbridge.h"

static atomic_bool releases_stopped;
static atomic_int releases_running;

static void release_python_owner(void* owner) {
  ++releases_running;
  if (!releases_stopped && Py_IsInitialized()) {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject*)owner);
    PyGILState_Release(state);
  }
  --releases_running;
}

/* Called at exit, without the GIL. The wait is bounded, since an owner's finaliser may block, and
 * a forked child inherits the count of threads that it does not have. */
static void stop_releasing_owners(void) {
  releases_stopped = true;
  const struct timespec millisecond = {0, 1000000};
  for (int waited = 0; releases_running > 0 && waited < 2000; ++waited) {
    nanosleep(&millisecond, NULL);
  }
}

/* `owner` is the id of an object that the caller keeps alive for the call. */
static ndb_array* borrow_from_python(const ndb_view* view, uintptr_t owner) {
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_INCREF((PyObject*)owner);
  PyGILState_Release(state);
  return ndb_array_borrow(view, release_python_owner, (void*)owner);
}
