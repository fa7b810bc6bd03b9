// The launch behind linalg/reduction/panel.hpp. Vectors and factors are indexed as the matrix is.
#pragma once

#include "linalg/blocked/job.hpp"
#include "linalg/reduction/form.hpp"

namespace shoal::reduction {

using blocked::Matrices;

/// The most columns of a factor.
inline constexpr int max_pairs = 64;

/// Where a reflector is applied. Its line is a column for the left, and a row for the right.
enum class Side : std::uint8_t { left, right };

SHOAL_INLINE Side opposite(Side side) { return side == Side::left ? Side::right : Side::left; }

/// How the blocks share a pass. The rows are cut into *bands*, and a *unit* is a few columns of
/// one. The units are numbered band by band, and each block takes `share` consecutive numbers.
struct Bands {
  static constexpr int bytes = 1024;  ///< of a column
  static constexpr int unit_cols = 4;
  static constexpr int unit_bytes = bytes * unit_cols;

  int top = 0;  ///< The last band ends the matrix, so the first may start above it.
  int left = 0;
  int count = 0;
  int first_units = 0;
  int growth = 0;  ///< in units from band to band, for a triangle
  int gap = 0;     ///< numbers skipped after each band, for the work of changing to the next
  int share = 0;

  [[nodiscard]] SHOAL_INLINE int units(int band) const { return first_units + growth * band; }

  [[nodiscard]] SHOAL_INLINE int start(int band) const {
    return band * (first_units + gap) + growth * band * (band - 1) / 2;
  }

  [[nodiscard]] SHOAL_INLINE int first_part(int band) const { return start(band) / share; }

  /// The blocks that have any of a band.
  [[nodiscard]] SHOAL_INLINE int parts(int band) const {
    return (start(band) + units(band) - 1) / share - first_part(band) + 1;
  }
};

/// The arrays of one side: indexed by the matrix's rows for the left, by its columns for the right.
struct Half {
  Matrices a;  ///< the matrix, or its adjoint
  Matrices tau;
  /// The columns before it have a pass's partial sums: of a^H v for each band, and before those, of
  /// a v for each block of a band.
  Matrices factor;
  Matrices dots;  ///< the partial sums of factor^H v, a column for each piece of v
  int piece = 0;  ///< rows
  /// A completion gives `span` rows to each block from `first_part` on, which takes `at_once` of
  /// them at a time, a power of two.
  int first_part = 0;
  int span = 0;
  int at_once = 0;
};

/// One of a panel's reflectors.
struct Step {
  Side side;  ///< the left, for one on both sides
  int line;
  int head;   ///< the index of its leading 1
  int pairs;  ///< the columns of the factors before it
};

struct PanelJob {
  Form form;
  Half halves[2] = {};
  Matrices x = {};
  Matrices squares = {};   ///< each block's sum of the squares of x after its head
  Matrices overlaps = {};  ///< and its share of v^H a v
  Matrices arrivals = {};  ///< the counter of the blocks' barrier

  int first = 0;  ///< column
  int first_row = 0;
  int reflectors = 0;
  Bands bands = {};
  /// The fraction of a block's units that it holds on chip, over 2^16.
  int held = 0;
  int held_offset = 0;  ///< in bytes

  /// A launch goes through these phases, with a barrier between them.
  int first_phase = 0;
  int end_phase = 0;
  std::int64_t arrived = 0;  ///< at the barriers of earlier launches
  int parts = 1;             ///< blocks for a matrix
  std::int64_t at_once = 0;  ///< matrices
  std::int64_t batch = 0;
  TeamShape shape = {};

  [[nodiscard]] SHOAL_INLINE const Half& half(Side side) const {
    return halves[static_cast<int>(side)];
  }
  [[nodiscard]] SHOAL_INLINE bool is_hermitian() const { return form == Form::tridiagonal; }
  [[nodiscard]] SHOAL_INLINE bool is_on_both_sides() const {
    return is_hermitian() || form == Form::hessenberg;
  }

  [[nodiscard]] SHOAL_INLINE Step step(int index) const {
    if (is_on_both_sides()) return {Side::left, first + index, first + index + 1, 2 * index};
    if (form == Form::triangular) return {Side::left, first + index, first + index, index};
    return {static_cast<Side>(index & 1), first + index / 2, first + (index + 1) / 2, index};
  }

  /// Whether the blocks wait for each other.
  [[nodiscard]] bool is_cooperative() const { return parts > 1 && end_phase > first_phase + 1; }
};

/// The bytes on chip of a warp in a pass: its sums for a band, and one more.
inline constexpr int pass_warp_bytes = Bands::bytes + 16;

/// The entries on chip of a completion.
constexpr int completion_entries(int lanes) { return 2 * (lanes + 2 * max_pairs + 1); }

/// A panel with the `Phases` of its factorization: see linalg/reduction/panel_kernel.hpp.
template <class Phases>
struct PanelLaunch {
  PanelJob job;
  Phases phases;
};

/// Those of a reduction: one that makes the first x, and then a pass and a completion in turn.
struct Reflections {
  static int count(const PanelJob& job) { return 1 + 2 * job.reflectors; }
};

}  // namespace shoal::reduction
