#include "platform/emulated/fiber.hpp"

#include <utility>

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

[[gnu::noinline, gnu::no_sanitize_address]] void jump_to(void** place) {
  __builtin_longjmp(place, 1);
}

/// Notes its place in `from`, and goes on at `to`, or at `entry` if there is one. The C library's
/// switches make two system calls each, and the sanitizer's wrappers forget a stack's red zones.
[[gnu::noinline, gnu::no_sanitize_address]] void switch_stacks(void** from, void** to,
                                                               const ucontext_t* entry = nullptr) {
  if (__builtin_setjmp(from) != 0) return;
  if (entry != nullptr) setcontext(entry);
  jump_to(to);
}

}  // namespace

Fiber::Fiber() : stack_(std::make_unique_for_overwrite<std::byte[]>(stack_bytes)) {
  getcontext(&entry_);
  entry_.uc_stack.ss_sp = stack_.get();
  entry_.uc_stack.ss_size = stack_bytes;
  makecontext(&entry_, enter, 0);
}

void Fiber::enter() {
  Fiber& self = *entering;
  announce_arrival(nullptr, &self.caller_stack_, &self.caller_stack_bytes_);
  for (;;) {
    (*self.body_)();
    self.body_ = nullptr;
    self.yield();
  }
}

void Fiber::resume() {
  entering = this;
  void* saved = nullptr;
  announce_leaving(&saved, stack_.get(), stack_bytes);
  switch_stacks(caller_, place_, std::exchange(entered_, true) ? nullptr : &entry_);
  announce_arrival(saved, nullptr, nullptr);
}

void Fiber::yield() {
  void* saved = nullptr;
  announce_leaving(&saved, caller_stack_, caller_stack_bytes_);
  switch_stacks(place_, caller_);
  announce_arrival(saved, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace shoal::gpu
