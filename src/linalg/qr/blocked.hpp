// Blocked Householder QR of a large matrix, with recursive panels (Elmroth and Gustavson 2000), and
// the products with its Q.
#pragma once

#include "linalg/householder/block_reflectors.hpp"

namespace shoal::qr {

/// The workspace bytes per matrix of `plan_blocked`.
std::size_t blocked_workspace(const Problem& problem, const blocked::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const blocked::Tuning& tuning);

/// The steps that a vendor's library can take in place of shoal's.
struct Routines {
  std::function<void(const blocked::Schedule&, const householder::Reflectors&,
                     const blocked::Scratch&)>
      factor;  ///< in place
  std::function<decltype(householder::apply)> apply;
  std::function<decltype(householder::form_product)> form;
};

/// Enqueues qr, householder_product or apply_q. It takes `kept_scratch` bytes per matrix, and
/// passes the rest of the scratch to the `routines`.
void enqueue(const Problem& problem, const Routines& routines, const blocked::Schedule& schedule,
             const Buffers& buffers, blocked::Scratch scratch);
std::size_t kept_scratch(const Problem& problem);

/// The scratch bytes per matrix of `factor_blocked`.
std::size_t factor_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                           std::int64_t cols);

/// Factors `a.packed` in place as geqrf does, and fills `a.tau`, which has min(rows, cols) entries.
/// The caller has scaled it against overflow: see linalg/qr/headroom.hpp.
void factor_blocked(const blocked::Schedule& schedule, const householder::Reflectors& a,
                    const blocked::Scratch& scratch);

}  // namespace shoal::qr
