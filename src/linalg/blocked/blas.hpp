// Submatrices as arguments of the GPU's BLAS. Only a build with a GPU can link this.
#pragma once

#include <array>
#include <optional>

#include "linalg/blocked/product_job.hpp"
#include "linalg/blocked/schedule.hpp"

namespace shoal::blocked {

/// A column-major operand: the library's code for its op (none, transpose or adjoint), and its
/// leading dimension.
struct BlasLayout {
  int operation;
  int leading;
};

/// Empty if BLAS cannot read `a` in place: for other strides, a conjugate without a transpose, or a
/// misaligned input.
std::optional<BlasLayout> blas_layout(const Matrices& a);

/// A real alpha or beta, stored as a scalar of the dtype so that BLAS can take its address.
class alignas(16) BlasScalar {
 public:
  BlasScalar(Dtype dtype, double value);

 private:
  std::array<std::byte, 16> bytes_{};
};

/// Enqueues a strided batched gemm, which a graph can capture. Returns false, with nothing
/// enqueued, if the library is absent or cannot take these operands.
bool multiply_by_blas(const Schedule& schedule, const Gemm& product);

}  // namespace shoal::blocked
