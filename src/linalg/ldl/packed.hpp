// A lower triangle in little more than half the room of its square, so that more are in flight.
#pragma once

#include "team/packets.hpp"

namespace shoal::ldl {

/// The offset of row i, in entries. Each eight rows have one length, which is an odd number of
/// packets, so that lanes with neighbouring rows use different banks.
template <class Index>
SHOAL_INLINE Index packed_row(Index i, int packet_entries) {
  const Index group = i >> 3;
  return 8 * (group + 1) * (i - 4 * group) + i * packet_entries;
}

/// With the calls of direct::Lines, for the tiles up to the diagonal's.
template <class Lines>
struct PackedRows {
  using Scalar = typename Lines::Scalar;
  using Tile = typename Lines::Tile;
  static constexpr int width = Lines::width;

  Scalar* data;

  [[nodiscard]] SHOAL_DEVICE Tile* operator[](int i) const {
    return reinterpret_cast<Tile*>(data + packed_row(i, packet_size<Scalar>));
  }

  SHOAL_DEVICE Scalar& operator()(int i, int j) const {
    return reinterpret_cast<Scalar*>((*this)[i])[j];
  }

  static SHOAL_DEVICE int tile_of(int position) { return Lines::tile_of(position); }
  static SHOAL_DEVICE int tiles_in(int length) { return Lines::tiles_in(length); }
};

}  // namespace shoal::ldl
