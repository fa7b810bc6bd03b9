// Solves with a large triangle (trsm), by halves: nearly all the work is in products.
#pragma once

#include "linalg/large/schedule.hpp"

namespace shoal::large {

struct Triangle {
  Matrices a;
  bool upper = false;
  bool unit_diagonal = false;

  [[nodiscard]] Triangle transpose() const { return {a.transpose(), !upper, unit_diagonal}; }
  [[nodiscard]] Triangle conjugate() const { return {a.conjugate(), upper, unit_diagonal}; }
  [[nodiscard]] Triangle adjoint() const { return transpose().conjugate(); }
};

/// Sets x to the triangle's inverse times b. They are the same or do not overlap.
void solve_into(const Schedule& schedule, const Triangle& triangle, const Matrices& b,
                const Matrices& x, Scratch scratch);
std::size_t solve_scratch(const Tuning& tuning, Dtype dtype, std::int64_t order,
                          std::int64_t sides);

void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x);

}  // namespace shoal::large
