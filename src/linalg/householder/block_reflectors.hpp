// Products with many Householder reflectors, packed as by geqrf, a block of them at a time.
//
// With D = diag(tau) and S the part of V^H V above its diagonal, a block's product is
// I - V (I + D S)^-1 D V^H. So it takes a solve with a unit triangle, and no tau is divided by.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::householder {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;
using blocked::Tuning;

/// Q is the product of as many as `tau` has rows. Only what is under the diagonal is read.
struct Reflectors {
  Matrices packed;
  Matrices tau;

  [[nodiscard]] Reflectors range(int first, int count) const {
    return {packed.block(first, first, packed.rows - first, count), tau.row_range(first, count)};
  }
};

/// What the functions below need for each matrix, for `count` reflectors and a c or q of this
/// shape.
std::size_t reflectors_scratch(const Tuning& tuning, Dtype dtype, std::int64_t count,
                               std::int64_t rows, std::int64_t cols);

/// Replaces c by Q c, or by Q^H c.
void apply(const Schedule& schedule, const Reflectors& reflectors, bool adjoint, const Matrices& c,
           const Scratch& scratch);

/// Sets q to the first columns of Q, no fewer than there are reflectors.
void form_product(const Schedule& schedule, const Reflectors& reflectors, const Matrices& q,
                  const Scratch& scratch);

}  // namespace shoal::householder
