#include "linalg/lapack/triangle.hpp"

#include <algorithm>

#include "linalg/lapack/passes.hpp"
#include "linalg/lapack/triangle_job.hpp"
#include "platform/simd/dispatch.hpp"

namespace shoal::lapack {

template <class T>
std::int64_t substitution_work(Int order) {
  constexpr int widest = simd::vector_bytes(simd::InstructionSet::avx512) / sizeof(T);
  return std::int64_t{order} * simd::most_vectors_of_sides * widest;
}

template <class T>
void substitute_in_simd(const Triangle<T>& triangle, const Matrix<T>& x, T* work) {
  const simd::InstructionSet set = simd::instruction_set();
  const Int n = x.rows;
  const Int lanes = simd::vector_bytes(set) / Int{sizeof(T)};
  const auto solve = [&](const Matrix<T>& sides, int vectors) {
    const ConstMatrix<T>& a = triangle.a;
    simd::launch<T>(
        set,
        simd::TriangleJob{a.parts, a.row_stride, a.col_stride, n, triangle.upper,
                          triangle.unit_diagonal, sides.data(), sides.row_stride, vectors, work},
        {0, 1});
  };
  if (triangle.conjugated) conjugate(x);
  for (Int j = 0; j < x.cols;) {
    const Int left = x.cols - j;
    // A strip takes as long as if it were full.
    if (left <= std::max(lanes / 4, 1)) {
      solve(x.block(0, j++, n, 1), 0);
      continue;
    }
    const int vectors = left <= lanes ? 1 : simd::most_vectors_of_sides;
    const Int width = vectors * lanes;
    const Matrix<T> part = x.block(0, j, n, std::min(left, width));
    const Matrix<T> strip = columns(work, width, n).transposed().block(0, 0, n, part.cols);
    if (part.cols < width) std::fill_n(work, std::int64_t{n} * width, T{0});
    copy(part, strip);
    solve(strip, vectors);
    copy(strip, part);
    j += part.cols;
  }
  if (triangle.conjugated) conjugate(x);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SHOAL_INSTANTIATE(T)                       \
  template std::int64_t substitution_work<T>(Int); \
  template void substitute_in_simd(const Triangle<T>&, const Matrix<T>&, T*)
// NOLINTEND(bugprone-macro-parentheses)

SHOAL_INSTANTIATE(float);
SHOAL_INSTANTIATE(double);
SHOAL_INSTANTIATE(Complex<float>);
SHOAL_INSTANTIATE(Complex<double>);
#undef SHOAL_INSTANTIATE

}  // namespace shoal::lapack
