// Seeded matrices that are hard in different ways.
#pragma once

#include <string>
#include <vector>

#include "shoal/problem.hpp"
#include "support/matrix.hpp"

namespace shoal::test {

struct NamedMatrix {
  std::string name;
  Matrix matrix;
};

/// Standard normal entries, representable in the dtype.
Matrix random_matrix(int rows, int cols, Dtype dtype, unsigned seed);

inline Matrix random_matrix(int n, Dtype dtype, unsigned seed) {
  return random_matrix(n, n, dtype, seed);
}

/// R a for the reflector R along the first column of `random`.
Matrix reflected(const Matrix& a, const Matrix& random);

/// The Hermitian matrix with the lower triangle of `a`.
Matrix hermitian(const Matrix& a);

/// One matrix of each family that is hard for eig, representable in the dtype.
std::vector<NamedMatrix> hard_matrices(int n, Dtype dtype);

/// The same for svd, or for eigh, whose matrices are Hermitian. The first is random.
std::vector<NamedMatrix> hard_spectral_matrices(Operation operation, int rows, int cols,
                                                Dtype dtype);

}  // namespace shoal::test
