// The steps that a chain of bulges (chain.hpp) has made, as their replay needs to know them.
#pragma once

#include "core/compiler.hpp"
#include "shoal/types.hpp"

namespace shoal::eig {

/// The entries of a bulge: BulgeStep::order, for a plan.
constexpr int bulge_order(Dtype dtype) { return is_complex(dtype) ? 2 : 3; }

/// A replay takes bulges and steps in multiples of these.
inline constexpr int bulge_group = 4;
inline constexpr int step_group = 4;

SHOAL_INLINE constexpr int in_whole_groups(int bulges) {
  return (bulges + bulge_group - 1) / bulge_group * bulge_group;
}

/// Step t of bulge b acts on the indices from lead + t - order b on, and is log entry t bulges + b.
/// The diagonal window [begin, end) has had the steps. Outside it, no index is changed.
struct ChainStretch {
  int begin;
  int end;
  int lead;
  int steps;
  int bulges;  ///< rounded up to whole groups, with steps that do nothing
};

/// The entries of a log. After the steps made come the next ones, and
/// then one that does nothing.
SHOAL_INLINE constexpr int chain_log_entries(int bulges, int steps) {
  return in_whole_groups(bulges) * (steps + 1) + 1;
}

/// The tiles that each bulge has ahead of the chain or behind it, at any one step.
SHOAL_INLINE constexpr int tiles_ahead(int steps, int order) {
  return (steps + 2 * (order - 1)) / order;
}

/// The tiles off the diagonal, in a window for so many steps.
SHOAL_INLINE constexpr int chain_tiles(int bulges, int steps, int order) {
  return bulges * tiles_ahead(steps, order) + bulges * (bulges - 1) / 2;
}

/// The workspace that `trailing_shifts` needs for `count` eigenvalues, in complex numbers.
SHOAL_INLINE constexpr int shift_search_entries(int count, bool is_complex) {
  const int coefficients = (count + 1) * (count + 2) / 2;
  return 2 * count + (is_complex ? coefficients : (coefficients + 1) / 2);
}

}  // namespace shoal::eig
