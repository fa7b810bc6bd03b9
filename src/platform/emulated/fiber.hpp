// A function on a stack of its own, which can stop halfway and be resumed.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace shoal::gpu {

class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Makes the next `resume` call `body`, which must outlive it. The last body must have finished.
  void start(const std::function<void()>& body) { body_ = &body; }

  /// Runs the fiber until it yields or ends.
  void resume();

  /// From inside the fiber: back to whoever resumed it.
  void yield();

  [[nodiscard]] bool finished() const { return body_ == nullptr; }

 private:
  static constexpr std::size_t stack_bytes = std::size_t{64} * 1024;
  static void enter();

  std::unique_ptr<std::byte[]> stack_;
  const std::function<void()>* body_ = nullptr;
  ucontext_t entry_{};
  bool entered_ = false;
  void* place_[5]{};  // what __builtin_setjmp fills
  void* caller_[5]{};
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
};

}  // namespace shoal::gpu
