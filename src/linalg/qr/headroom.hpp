// Safe scaling that keeps the products with block reflectors from overflow: see
// `headroom_exponent`.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::qr {

/// The kernel of the functions below. Each of `parts` thread blocks takes a slice of the matrix.
struct Headroom {
  static constexpr int max_registers = 64;
  static constexpr int max_parts = 128;

  enum class Step : std::uint8_t { check, scale, restore, restore_triangle };

  blocked::Matrices a;
  blocked::Matrices flags;  ///< int32: whether each part has seen a huge entry
  Step step = Step::check;
  int parts = 1;
  int checks = 1;  ///< the parts of the first step, and so the flags that are set

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Takes scratch for the flags of a matrix of this shape.
blocked::Matrices take_headroom_flags(blocked::Scratch& scratch, std::int64_t rows,
                                      std::int64_t cols);

/// Fills the flags, and scales down in place each matrix that has a huge entry.
void make_headroom(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& flags);

/// Undoes that in a result: in all of it, or in its upper `triangle`.
void restore_scale(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& flags, bool triangle);

}  // namespace shoal::qr
