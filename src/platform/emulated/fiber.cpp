#include "platform/emulated/fiber.hpp"

// AddressSanitizer must be told of each change of stack. Weak, so null without it.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace shoal::gpu {
namespace {

thread_local Fiber* entering = nullptr;

void announce_leaving(void** saved, const void* stack, std::size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(saved, stack, bytes);
}

void announce_arrival(void* saved, const void** old_stack, std::size_t* old_bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(saved, old_stack, old_bytes);
  }
}

/// swapcontext, but for the sanitizer's wrapper of it, which forgets the red zones of a stack.
void switch_context(ucontext_t& from, const ucontext_t& to) {
  volatile bool returned = false;
  getcontext(&from);
  if (returned) return;
  returned = true;
  setcontext(&to);
}

}  // namespace

Fiber::Fiber() : stack_(std::make_unique_for_overwrite<std::byte[]>(stack_bytes)) {}

void Fiber::start(const std::function<void()>& body) {
  body_ = &body;
  getcontext(&context_);
  context_.uc_stack.ss_sp = stack_.get();
  context_.uc_stack.ss_size = stack_bytes;
  context_.uc_link = &caller_;
  makecontext(&context_, enter, 0);
}

void Fiber::enter() {
  Fiber& self = *entering;
  announce_arrival(nullptr, &self.caller_stack_, &self.caller_stack_bytes_);
  (*self.body_)();
  self.body_ = nullptr;
  announce_leaving(nullptr, self.caller_stack_, self.caller_stack_bytes_);
}

void Fiber::resume() {
  entering = this;
  void* saved = nullptr;
  announce_leaving(&saved, stack_.get(), stack_bytes);
  switch_context(caller_, context_);
  announce_arrival(saved, nullptr, nullptr);
}

void Fiber::yield() {
  void* saved = nullptr;
  announce_leaving(&saved, caller_stack_, caller_stack_bytes_);
  switch_context(context_, caller_);
  announce_arrival(saved, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace shoal::gpu
