// Letting go of the GIL and taking it back, in a thread that may outlive the interpreter.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace shoal::bindings {

/// Before 3.14, Python ends a daemon thread that asks for the GIL during its exit by unwinding its
/// stack, which aborts the process in a destructor. The thread waits for the end here instead.
template <class Take>
auto taking_the_gil(const Take& take) {
  try {
    return take();
  } catch (...) {
    while (true) pause();
  }
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    taking_the_gil([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace shoal::bindings
