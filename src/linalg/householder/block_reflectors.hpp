// Products with Householder reflectors in geqrf's packed form, a block reflector at a time (ormqr,
// orgqr).
//
// With D = diag(tau) and S the strict upper triangle of V^H V, a block reflector is I - V (I + D
// S)^-1 D V^H. That takes a unit triangular solve, and no division by a tau.
#pragma once

#include "linalg/blocked/schedule.hpp"

namespace shoal::householder {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;
using blocked::Tuning;

/// Q = H_0 H_1 ..., with a reflector for each row of `tau`. Their vectors are the columns of
/// `packed` below the diagonal; the rest of it is not read.
struct Reflectors {
  Matrices packed;
  Matrices tau;

  [[nodiscard]] Reflectors range(int first, int count) const {
    return {packed.block(first, first, packed.rows - first, count), tau.row_range(first, count)};
  }
};

/// The scratch bytes per matrix of the functions below, for `count` reflectors and a rows x cols c
/// or q.
std::size_t reflectors_scratch(const Tuning& tuning, Dtype dtype, std::int64_t count,
                               std::int64_t rows, std::int64_t cols);

/// Factors `a.packed` in place, as geqrf does, where `strips::serves` it.
void factor_by_strips(const Schedule& schedule, const Reflectors& a, const Scratch& scratch);

/// Overwrites c with Q c, or with Q^H c if `adjoint`.
void apply(const Schedule& schedule, const Reflectors& reflectors, bool adjoint, const Matrices& c,
           const Scratch& scratch);

/// Sets q to the leading columns of Q. It must have at least one for each reflector.
void form_product(const Schedule& schedule, const Reflectors& reflectors, const Matrices& q,
                  const Scratch& scratch);

}  // namespace shoal::householder
