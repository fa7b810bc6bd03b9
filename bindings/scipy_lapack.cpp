#include "scipy_lapack.hpp"

#include <Python.h>

#include <string>
#include <string_view>

#include "gil.hpp"
#include "shoal/error.hpp"

namespace shoal::bindings {
namespace {

struct Capsule {
  void* address = nullptr;
  std::string signature;
};

/// With no object whose destructor needs the GIL, since the thread may be ended in any of these.
Capsule capsule_of(const char* library, const char* routine) {
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject* const module = PyImport_ImportModule(library);
  PyObject* const table =
      module == nullptr ? nullptr : PyObject_GetAttrString(module, "__pyx_capi__");
  PyObject* const entry = table == nullptr ? nullptr : PyDict_GetItemString(table, routine);
  const char* const name = entry == nullptr ? nullptr : PyCapsule_GetName(entry);
  Capsule capsule;
  if (name != nullptr) capsule = {PyCapsule_GetPointer(entry, name), name};
  PyErr_Clear();
  Py_XDECREF(table);
  Py_XDECREF(module);
  PyGILState_Release(state);
  return capsule;
}

}  // namespace

void* scipy_routine(const char* routine) {
  const Capsule capsule = taking_the_gil([&] {
    const Capsule of_lapack = capsule_of("scipy.linalg.cython_lapack", routine);
    return of_lapack.address != nullptr ? of_lapack
                                        : capsule_of("scipy.linalg.cython_blas", routine);
  });
  // Cython names a capsule by its signature, and every routine ends in its `info` or a stride.
  if (capsule.address != nullptr && !capsule.signature.ends_with(", int *)")) {
    throw Error(Status::unavailable, "its integers are not of 32 bits");
  }
  return capsule.address;
}

}  // namespace shoal::bindings
