// Householder QR of a large matrix: blocks of columns, each factored by halves (Elmroth and
// Gustavson 2000). And the products with its Q.
#pragma once

#include "linalg/large/reflectors.hpp"

namespace shoal::qr {

std::size_t blocked_workspace(const Problem& problem, const large::Tuning& tuning);
Plan plan_blocked(const Problem& problem, Device device, const large::Tuning& tuning);

/// The steps that a vendor's library can take in place of shoal's.
struct Routines {
  std::function<void(const large::Schedule&, const large::Reflectors&, const large::Scratch&)>
      factor;  ///< in place
  std::function<decltype(large::apply)> apply;
  std::function<decltype(large::form_product)> form;
};

/// Any of the operations. For each matrix it takes `kept_scratch`, and hands the rest on.
void enqueue(const Problem& problem, const Routines& routines, const large::Schedule& schedule,
             const Buffers& buffers, large::Scratch scratch);
std::size_t kept_scratch(const Problem& problem);

/// What `factor_blocked` needs for each matrix.
std::size_t factor_scratch(const large::Tuning& tuning, Dtype dtype, std::int64_t rows,
                           std::int64_t cols);

/// In place, as geqrf does.
void factor_blocked(const large::Schedule& schedule, const large::Reflectors& a,
                    const large::Scratch& scratch);

}  // namespace shoal::qr
