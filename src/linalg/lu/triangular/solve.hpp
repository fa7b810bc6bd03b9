// Solves with a large triangle (trsm), by halves: nearly all the work is in products.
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

/// Multiplies x by the triangle's inverse.
void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x);

/// The same, and faster for a few long right-hand sides, given `solve_scratch` for each matrix.
void solve_in_room(const Schedule& schedule, const Triangle& triangle, const Matrices& x,
                   Scratch scratch);
std::size_t solve_scratch(const Tuning& tuning, Dtype dtype, std::int64_t order,
                          std::int64_t sides);

/// Whether that would be one launch, and that launch, which can scale the right-hand sides too.
bool streams(const Schedule& schedule, const Matrices& x);
void stream(const Schedule& schedule, const Triangle& triangle, const Matrices& x,
            SideScaling scaling);

}  // namespace shoal::triangular
