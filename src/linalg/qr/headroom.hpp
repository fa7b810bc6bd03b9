// Keeps the blocked products with reflectors from overflow: see `headroom_exponent`.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::qr {

/// The kernel of both steps. A block takes every `flags.rows`-th stretch of the entries.
struct Headroom {
  static constexpr int max_registers = 64;
  static constexpr int max_parts = 128;

  enum class Step : std::uint8_t { survey, scale, restore, restore_triangle };

  blocked::Matrices a;
  blocked::Matrices flags;  ///< int32: whether each part has seen a huge entry
  Step step = Step::survey;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Takes the flags for a matrix of this shape.
blocked::Matrices take_headroom_flags(blocked::Scratch& scratch, std::int64_t rows,
                                      std::int64_t cols);

/// Fills the flags, and scales down each matrix that needs it.
void make_headroom(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& flags);

/// Undoes that in a result: in all of it, or in its upper `triangle`.
void restore_scale(const blocked::Schedule& schedule, const blocked::Matrices& a,
                   const blocked::Matrices& flags, bool triangle);

}  // namespace shoal::qr
