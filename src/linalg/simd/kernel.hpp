// The loop that every kernel of the SIMD tier runs in: load, compute, store.
#pragma once

#include "linalg/simd/jobs.hpp"
#include "linalg/simd/matrix.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

/// Interleaves the matrices from `first` on. Lanes that would pass `last` repeat that one.
template <class R>
void load_packs(const Traffic& traffic, std::int64_t first, std::int64_t last, Pack<R>* slots);

/// The reverse, with each matrix's info. A declined matrix is done again instead.
template <class R>
void store_packs(const Traffic& traffic, std::int64_t first, std::int64_t last,
                 const Pack<R>* slots, Pack<R> info);

template <class R>
struct Scratch {
  Pack<R>* slots;

  template <class T>
  [[nodiscard]] SHOAL_SIMD_INLINE Matrix<T> matrix(Place place) const {
    return {vector<T>(place), 1, place.stride};
  }

  template <class T = R>
  [[nodiscard]] SHOAL_SIMD_INLINE Pack<T>* vector(Place place) const {
    return reinterpret_cast<Pack<T>*>(slots + place.slot);
  }
};

/// `compute(scratch)` gives the matrices' info, which waits in the spare slot until they are
/// stored.
template <class R, class Compute>
SHOAL_SIMD_INLINE void for_each_pack(const Traffic& traffic, const Share& share,
                                     const Compute& compute) {
  const auto slots = [&](int pack) SHOAL_SIMD_LAMBDA {
    return reinterpret_cast<Pack<R>*>(share.scratch) + std::int64_t{pack} * traffic.slots;
  };
  for (int pack = 0; pack < traffic.packs; ++pack) slots(pack)[zero_slot] = 0;
  const std::int64_t last = share.end - 1;
  constexpr std::int64_t step = lanes<R>;
  for (std::int64_t first = share.begin; first <= last; first += traffic.packs * step) {
    int packs = 0;
    for (; packs < traffic.packs && first + packs * step <= last; ++packs)
      load_packs(traffic, first + packs * step, last, slots(packs));
    for (int pack = 0; pack < packs; ++pack)
      slots(pack)[spare_slot] = compute(Scratch<R>{slots(pack)});
    for (int pack = 0; pack < packs; ++pack)
      store_packs(traffic, first + pack * step, last, slots(pack), slots(pack)[spare_slot]);
  }
}

template <class R>
SHOAL_SIMD_INLINE Pack<R> declined_unless(Mask<R> served, Pack<R> info = 0) {
  return select(served, info, Pack<R>(info_declined));
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
