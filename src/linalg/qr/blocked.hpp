// Householder QR of a large matrix: blocks of columns, each factored by halves (Elmroth and
// Gustavson 2000). And the products with its Q.
#pragma once

#include "linalg/householder/block_reflectors.hpp"

namespace shoal::qr {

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

/// Any of the operations. For each matrix it takes `kept_scratch`, and hands the rest on.
void enqueue(const Problem& problem, const Routines& routines, const blocked::Schedule& schedule,
             const Buffers& buffers, blocked::Scratch scratch);
std::size_t kept_scratch(const Problem& problem);

/// What `factor_blocked` needs for each matrix.
std::size_t factor_scratch(const blocked::Tuning& tuning, Dtype dtype, std::int64_t rows,
                           std::int64_t cols);

/// In place, as geqrf does.
void factor_blocked(const blocked::Schedule& schedule, const householder::Reflectors& a,
                    const blocked::Scratch& scratch);

}  // namespace shoal::qr
