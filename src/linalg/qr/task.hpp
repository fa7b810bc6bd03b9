// The operands of the kernel for QR and for products with Q.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::qr {

struct Task {
  Input a;
  Input given_tau;
  Input pinned;
  Input c;  ///< if there is none, the identity's last columns: for the rest of a complete Q

  bool factors = false;
  bool pivots = false;
  bool packed = false;
  bool conjugates = false;  ///< the given reflectors
  bool adjoint = false;
  int reflectors = 0;
  int r_rows = 0;
  int q_cols = 0;  ///< that are formed in the reflectors' place

  Output r;  ///< or the packed matrix
  Output tau;
  Output order;
  Output q;
  Output product;

  /// A wider panel of complex reflectors would not fit in registers.
  static constexpr int tile_width(bool is_complex) { return is_complex ? 2 : 4; }
  static constexpr RegisterTiles register_tiles(std::size_t entry_bytes, bool is_complex) {
    const auto tall = [](int rows, int below, int registers) {
      return RegisterTile{.rows = rows, .cols = 2 * rows, .registers = registers, .below = below};
    };
    if (entry_bytes == 16) return {{{4, 8, 232}, {6, 6, 255}}};
    if (entry_bytes == 8)
      return {{{8, 8, 232},
               {6, 6},
               {4, 8},
               tall(2, 14, 200),
               tall(2, 6, 128),
               is_complex ? RegisterTile{} : tall(4, 4, 232)}};
    return {{{8, 8}, {6, 12}, {}, tall(2, 14, 128), tall(2, 6, 80), tall(4, 4, 128)}};
  }
  static direct::Needs needs(const Problem& problem);
  static Task bind(const Problem& problem, const Buffers& buffers);

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;

  /// Calls `launch` with what runs in Storage::registers.
  static constexpr bool has_variants = true;
  template <RegisterTile Tile, class Launch>
  void choose_variant(const Launch& launch) const;
};

}  // namespace shoal::qr
