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

/// Replaces x by the triangle's inverse times x.
void solve(const Schedule& schedule, const Triangle& triangle, const Matrices& x);

}  // namespace shoal::large
