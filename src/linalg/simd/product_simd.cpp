#include "linalg/simd/product.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

template <class T>
void multiply(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b, int rows, int cols,
              int depth, bool adds) {
  // A tile's sums and one line of each factor fill 16 registers.
  constexpr int width = is_complex_v<T> ? 2 : 3;
  in_tiles<width>(cols, [&]<int Cols>(int j, Count<Cols>) SHOAL_SIMD_LAMBDA {
    in_tiles<width>(rows, [&]<int Rows>(int i, Count<Rows>) SHOAL_SIMD_LAMBDA {
      const Matrix<T> left = a.from(i, 0);
      const Matrix<T> right = b.from(0, j);
      const Matrix<T> out = c.from(i, j);
      Pack<T> sums[Rows * Cols];
      unrolled<Rows * Cols>(
          [&](int u) SHOAL_SIMD_LAMBDA { sums[u] = adds ? out(u % Rows, u / Rows) : Pack<T>(0); });
      for (int l = 0; l < depth; ++l) {
        unrolled<Rows * Cols>([&](int u) SHOAL_SIMD_LAMBDA {
          sums[u] = multiply_add(left(u % Rows, l), right(l, u / Rows), sums[u]);
        });
      }
      unrolled<Rows * Cols>([&](int u) SHOAL_SIMD_LAMBDA { out(u % Rows, u / Rows) = sums[u]; });
    });
  });
}

#define SHOAL_MULTIPLY(T) \
  template void multiply(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, int, int, int, bool)
SHOAL_MULTIPLY(float);
SHOAL_MULTIPLY(double);
SHOAL_MULTIPLY(Complex<float>);
SHOAL_MULTIPLY(Complex<double>);

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
