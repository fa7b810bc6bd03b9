// Seeded matrices that are hard in different ways.
#pragma once

#include <string>
#include <vector>

#include "support/matrix.hpp"

namespace shoal::test {

struct NamedMatrix {
  std::string name;
  Matrix matrix;
};

/// Standard normal entries, representable in the dtype.
Matrix random_matrix(int n, Dtype dtype, unsigned seed);

/// One matrix of each hard family, representable in the dtype.
std::vector<NamedMatrix> hard_matrices(int n, Dtype dtype);

}  // namespace shoal::test
