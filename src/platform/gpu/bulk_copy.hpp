// A warp's copies from global to shared memory, which go on while it computes. From sm_90 one lane
// starts them and the hardware makes them (cp.async.bulk). Elsewhere each lane copies its share.
#pragma once

#include <cstdint>

#include "platform/async_copy.hpp"
#include "platform/gpu/teams.hpp"

namespace shoal::gpu {

/// Its addresses and bytes are multiples of 16. It may be empty.
struct Parcel {
  void* on_chip;
  const void* from;
  unsigned bytes;
};

/// A barrier in shared memory that awaits one delivery after another (an mbarrier). One lane opens
/// it, the whole warp makes the other calls, and a sync of the warp follows `open` and `wait`.
class Delivery {
 public:
  SHOAL_DEVICE void open() {
#if __CUDA_ARCH__ >= 900
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(address_of(this)) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#elif __CUDA_ARCH__ >= 800
    asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(address_of(this)) : "memory");
#endif
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): not on a GPU
  SHOAL_DEVICE void start(const Parcel& one, const Parcel& other) {
#if __CUDA_ARCH__ >= 900
    if (WarpTeam().rank() != 0) return;
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address_of(this)),
                 "r"(one.bytes + other.bytes)
                 : "memory");
    send_whole(one);
    send_whole(other);
#else
    send_share(one);
    send_share(other);
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address_of(this))
                 : "memory");
#endif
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
#elif __CUDA_ARCH__ >= 800
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.test_wait.parity.shared.b64 done, [%0], %1;\n"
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
#if __CUDA_ARCH__ >= 800
  static SHOAL_DEVICE unsigned address_of(const void* on_chip) {
    return static_cast<unsigned>(__cvta_generic_to_shared(on_chip));
  }
#endif

#if __CUDA_ARCH__ >= 900
  SHOAL_DEVICE void send_whole(const Parcel& parcel) {
    if (parcel.bytes == 0) return;
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(address_of(parcel.on_chip)),
        "l"(parcel.from), "r"(parcel.bytes), "r"(address_of(this))
        : "memory");
  }
#else
  static SHOAL_DEVICE void send_share(const Parcel& parcel) {
    struct alignas(16) Piece {
      std::byte bytes[16];
    };
    const WarpTeam warp;
    const auto count = static_cast<int>(parcel.bytes / sizeof(Piece));
    for (int k = warp.rank(); k < count; k += warp.size()) {
      start_copy(static_cast<Piece*>(parcel.on_chip) + k,
                 static_cast<const Piece*>(parcel.from) + k, true);
    }
  }
#endif

  [[maybe_unused]] std::uint64_t state_;
};

}  // namespace shoal::gpu
