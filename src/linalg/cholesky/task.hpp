// The operands of Cholesky's kernel. `bind` transposes an upper problem, so it is always the lower.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::cholesky {

struct Task {
  Input a;
  Output factor;
  bool partial = false;

  static constexpr int tile_width(bool /*is_complex*/) { return 4; }
  /// Only the lower half of a tile takes registers. It is staged if the lanes along a row would
  /// read and write less than a sector of memory.
  static constexpr RegisterTiles register_tiles(std::size_t entry_bytes, bool /*is_complex*/) {
    if (entry_bytes == 16) return {{{4, 8, 168, false}, {6, 6, 168, false}}};
    if (entry_bytes == 8) return {{{8, 8, 128, false}, {12, 12, 255, false}, {8, 16, 255, false}}};
    return {{{8, 8}, {12, 12, 168}, {16, 16, 255, false}}};
  }
  static direct::Needs needs(const Problem& problem);
  static Task bind(const Problem& problem, const Buffers& buffers);

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

}  // namespace shoal::cholesky
