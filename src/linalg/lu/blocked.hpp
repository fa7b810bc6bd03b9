// Recursive LU of a large matrix (Toledo 1997), and the solves with any large triangles.
#pragma once

#include "linalg/lu/triangular/solve.hpp"

namespace shoal::lu {

std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning);

/// The steps that a vendor's library can take in place of shoal's. `a` may be `lu`.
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

/// Any of the operations. For each matrix it takes `kept_scratch`, and hands the rest on.
void enqueue(const Problem& problem, const Routines& routines, const blocked::Schedule& schedule,
             const Buffers& buffers, blocked::Scratch scratch);
std::size_t kept_scratch(const Problem& problem);

/// What follows from a factor's diagonal. Each result may be absent.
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

/// Makes pivots count from 1, once nothing reads them.
struct Renumbering {
  static constexpr int max_registers = 32;
  static constexpr bool real_only = true;

  blocked::Matrices pivots;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::lu
