// Recursive solves with a large triangular matrix (trsm): nearly all the work is in gemm.
#pragma once

#include "linalg/blocked/schedule.hpp"
#include "linalg/lu/triangular/substitution_job.hpp"

namespace shoal::triangular {

using blocked::Schedule;
using blocked::Scratch;
using blocked::Tuning;

struct Triangle {
  Matrices a;
  bool upper = false;
  bool unit_diagonal = false;

  [[nodiscard]] Triangle transpose() const { return {a.transpose(), !upper, unit_diagonal}; }
  [[nodiscard]] Triangle conjugate() const { return {a.conjugate(), upper, unit_diagonal}; }
  [[nodiscard]] Triangle adjoint() const { return transpose().conjugate(); }
};

/// Overwrites x with T^-1 x. Only the triangle of `a` is used, and a zero on its diagonal is not
/// reported.
void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x);

/// The same, and faster for a few long right-hand sides, given `solve_scratch` bytes per matrix.
void solve_with_scratch(const Schedule& schedule, const Triangle& triangle, const Matrices& x,
                        Scratch scratch);
std::size_t solve_scratch(const Tuning& tuning, Dtype dtype, std::int64_t order,
                          std::int64_t sides);

/// `streams` says whether that solve would be one launch of `SubstitutionJob`. If so, `stream`
/// makes that launch, and can scale the right-hand sides in it.
bool streams(const Schedule& schedule, const Matrices& x);
void stream(const Schedule& schedule, const Triangle& triangle, const Matrices& x,
            SideScaling scaling);

}  // namespace shoal::triangular
