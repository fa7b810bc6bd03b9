// Copies from global to shared memory that one lane starts and the hardware makes (cp.async.bulk).
// Where there are none, that lane copies.
#pragma once

#include <cstdint>

#include "core/compiler.hpp"

namespace shoal::gpu {

/// A barrier in shared memory that counts the bytes of one delivery after another (an mbarrier).
/// One lane opens it and starts the copies, and a sync of the warp follows `open` and `wait`.
class Delivery {
 public:
  SHOAL_DEVICE void open() {
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(this)) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  }

  /// Begins the next delivery, of so many bytes in all.
  SHOAL_DEVICE void expect([[maybe_unused]] unsigned bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(this)),
                 "r"(bytes)
                 : "memory");
#endif
  }

  /// Addresses and bytes are multiples of 16.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): not on a GPU
  SHOAL_DEVICE void start_copy(void* on_chip, const void* from, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(address_of(on_chip)),
        "l"(from), "r"(bytes), "r"(address_of(this))
        : "memory");
#else
    __builtin_memcpy(on_chip, from, bytes);
#endif
  }

  /// Waits for the delivery that has this number, counted from 0.
  SHOAL_DEVICE void wait([[maybe_unused]] int number) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(address_of(this)),
        "r"(number & 1)
        : "memory");
#endif
  }

  /// Between an `acquire` and the copies of what another block has released.
  static SHOAL_DEVICE void see_released() {
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.proxy.async.global;" ::: "memory");
#endif
  }

 private:
#if __CUDA_ARCH__ >= 900
  static SHOAL_DEVICE unsigned address_of(const void* on_chip) {
    return static_cast<unsigned>(__cvta_generic_to_shared(on_chip));
  }
#endif

  [[maybe_unused]] std::uint64_t state_;
};

}  // namespace shoal::gpu
