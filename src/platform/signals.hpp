// Counters in global memory, by which the blocks of one launch (or a CPU's threads) synchronize.
//
// A GPU's L1 caches are not coherent. So a block that hands over data syncs, and then one lane
// calls `fence` and changes a counter. The lane that sees the change calls `fence`, and its block
// syncs.
#pragma once

#include "core/compiler.hpp"

#if !defined(__CUDACC__) && !defined(__HIP__)
#include <atomic>
#include <thread>
#endif

namespace shoal {

using Counter = unsigned long long;

#if defined(__CUDACC__) || defined(__HIP__)

/// Loads a word that another block may write.
template <class Word>
SHOAL_DEVICE Word current(const Word& word) {
  return static_cast<const volatile Word&>(word);
}

/// Stores a word that another block may read.
template <class Word>
SHOAL_DEVICE void publish(Word& word, Word value) {
  static_cast<volatile Word&>(word) = value;
}

/// An atomic addition. Returns the old value.
SHOAL_DEVICE Counter increase(Counter& counter, Counter amount) {
  return atomicAdd(&counter, amount);
}

/// A compare-and-swap: adds one if the counter is still `expected`, and returns whether it was.
SHOAL_DEVICE bool claim(Counter& counter, Counter expected) {
  return atomicCAS(&counter, expected, expected + 1) == expected;
}

/// An atomic maximum.
SHOAL_DEVICE void raise_to(Counter& counter, Counter value) { atomicMax(&counter, value); }

SHOAL_DEVICE void fence() { __threadfence(); }

/// `fence` and then `publish`, at less cost.
SHOAL_DEVICE void release(Counter& counter, Counter value) {
#ifdef __CUDA_ARCH__
  asm volatile("st.release.gpu.b64 [%0], %1;" ::"l"(&counter), "l"(value) : "memory");
#else
  fence();
  publish(counter, value);
#endif
}

/// `current` and then `fence`, at less cost.
SHOAL_DEVICE Counter acquire(const Counter& counter) {
  Counter value = 0;
#ifdef __CUDA_ARCH__
  asm volatile("ld.acquire.gpu.b64 %0, [%1];" : "=l"(value) : "l"(&counter) : "memory");
#else
  value = current(counter);
  fence();
#endif
  return value;
}

/// The backoff of a spin loop.
SHOAL_DEVICE void rest() {
#ifdef __HIP__
  __builtin_amdgcn_s_sleep(2);
#else
  __nanosleep(64);
#endif
}

#else

template <class Word>
Word current(Word& word) {
  return std::atomic_ref(word).load();
}

template <class Word>
void publish(Word& word, Word value) {
  std::atomic_ref(word).store(value);
}

inline Counter increase(Counter& counter, Counter amount) {
  return std::atomic_ref(counter).fetch_add(amount);
}

inline bool claim(Counter& counter, Counter expected) {
  return std::atomic_ref(counter).compare_exchange_strong(expected, expected + 1);
}

inline void raise_to(Counter& counter, Counter value) {
  const std::atomic_ref shared(counter);
  for (Counter old = shared.load(); old < value;) {
    if (shared.compare_exchange_weak(old, value)) return;
  }
}

/// The calls above order memory by themselves.
inline void fence() {}
inline void release(Counter& counter, Counter value) { publish(counter, value); }
inline Counter acquire(Counter& counter) { return current(counter); }

inline void rest() { std::this_thread::yield(); }

#endif

}  // namespace shoal
