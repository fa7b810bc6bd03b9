// Recursive LU of a large matrix (Toledo 1997), and the solves with large triangular factors.
#pragma once

#include "linalg/lu/triangular/solve.hpp"

namespace shoal::lu {

/// The workspace bytes per matrix of `plan_blocked`.
std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning);

/// The steps that a vendor's library can take in place of shoal's: getrf from `a` into `lu`, which
/// may be the same, with 0-based pivots; and trsm in place on `x`.
struct Routines {
  std::function<void(const blocked::Schedule&, const blocked::Matrices& a,
                     const blocked::Matrices& lu, const blocked::Matrices& pivots,
                     blocked::Scratch)>
      factor;
  std::function<void(const blocked::Schedule&, const triangular::Triangle&,
                     const blocked::Matrices& x,
                     blocked::Scratch)>
      substitute;  ///< empty for shoal's own
};

/// Enqueues any operation of lu/task.hpp. It takes `kept_scratch` bytes per matrix, and passes the
/// rest of the scratch to the `routines`.
void enqueue(const Problem& problem, const Routines& routines, const blocked::Schedule& schedule,
             const Buffers& buffers, blocked::Scratch scratch);
std::size_t kept_scratch(const Problem& problem);

/// Writes `info` (the first zero on the diagonal) and the determinant. Each output may be null.
struct Summary {
  static constexpr int max_registers = 64;

  blocked::Matrices a;
  bool unit_diagonal;
  std::int32_t* info;
  Output pivots = {};
  Output det = {};  ///< or its sign, if there is a `log_abs`
  Output log_abs = {};
  blocked::Matrices shifts = {};  ///< of a matrix that was equilibrated

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Launches it, unless it has nothing to write.
void summarize(const blocked::Schedule& schedule, const Summary& summary);

/// Makes the pivots 1-based, after their last use.
struct Renumbering {
  static constexpr int max_registers = 32;
  static constexpr bool real_only = true;

  blocked::Matrices pivots;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::lu
