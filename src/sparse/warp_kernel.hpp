// Launches of a warp for each of many pieces of each matrix.
#pragma once

#include "platform/kernel.hpp"
#include "platform/warp.hpp"

namespace shoal::sparse {

template <class Body>
struct WarpKernel {
  static constexpr int max_registers = Body::max_registers;

  Body body;
  std::int64_t pieces;
  bool alone;  ///< the batch has one matrix, which saves a division

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team&, std::int64_t index, std::byte* on_chip) const {
    const std::int64_t item = alone ? 0 : index / pieces;
    body(Warp{}, item, index - item * pieces, on_chip);
  }
};

/// Calls `body(warp, item, piece, on_chip)` for each piece of each matrix, with `on_chip_bytes` for
/// each warp. `steps` estimates a piece's work, by which a CPU sizes its chunks.
template <class Body, Target Where = this_target>
void for_each_piece(const Body& body, std::int64_t batch, std::int64_t pieces, int warp_width,
                    std::int64_t steps, Queue queue, int on_chip_bytes = 0) {
  const TeamShape shape =
      Where == Target::cpu
          ? TeamShape{.on_chip_stride = static_cast<int>(smaller<std::int64_t>(steps, 1 << 20))}
          : TeamShape{TeamKind::group, warp_width, 128 / warp_width, on_chip_bytes};
  for_each_team<TeamKind::group>(WarpKernel<Body>{body, pieces, batch == 1}, batch * pieces, shape,
                                 queue);
}

}  // namespace shoal::sparse
