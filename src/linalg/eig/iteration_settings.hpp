// What a caller chooses about a QR iteration on chip.
#pragma once

namespace shoal::eig {

/// The part that a plan decides.
struct Sweeps {
  int most = 0;            ///< before it gives up
  int log_capacity = 0;    ///< steps; a log has one more entry, and a block of warps has two logs
  int bulges = 1;          ///< in a chain, which only a block of warps chases
  int chain_steps = 0;     ///< between two replays of a chain
  int rows_per_bulge = 0;  ///< of the active block, at least
};

struct IterationSettings {
  int n;
  bool whole;       ///< keep all of H up to date, for a Schur form, not only its diagonal blocks
  bool accumulate;  ///< multiply Z by every step
  Sweeps sweeps;
};

}  // namespace shoal::eig
