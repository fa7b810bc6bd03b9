// Householder reflectors on a few columns of one matrix, with the vectors along the columns. One
// pass over a column applies a reflector and takes the product with the next.
#include "linalg/lapack/reflectors_job.hpp"
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// Short sums keep the rounding errors small.
constexpr int vectors_in_sum = 64;

/// Takes the columns from `first` on, `Count` at a time while there are so many.
template <class T, int Count>
void reflect_columns(const ColumnsJob job, int first) {
  constexpr std::int64_t width = entries_in_vector<T>;
  const auto number = [&](int step) { return job.adjoint ? step : job.count - 1 - step; };
  const auto reflector = [&](int k) { return static_cast<const T*>(job.panel) + k * job.stride; };
  for (; first + Count <= job.cols; first += Count) {
    T* const columns = static_cast<T*>(job.columns) + first * job.stride;
    // The first pass has nothing to apply, and the last one's products are not used.
    T weights[Count] = {};
    for (int step = 0; step <= job.count; ++step) {
      const int next = number(step < job.count ? step : step - 1);
      const T* const applied = reflector(number(step > 0 ? step - 1 : 0));
      const T* const ahead = reflector(next);
      Dot<T, true> totals[Count];
      // From the bottom, so that the large term of the unit entry is in the last sum.
      for (std::int64_t i = job.rows - width; i >= 0;) {
        Dot<T, true> sums[Count];
        const std::int64_t stop = i < vectors_in_sum * width ? -width : i - vectors_in_sum * width;
        for (; i > stop; i -= width) {
          const auto of_this = load<Entries<T>>(applied + i);
          const auto of_next = load<Entries<T>>(ahead + i);
          unrolled<Count>([&](int u) SHOAL_SIMD_LAMBDA {
            T* const at = columns + u * job.stride + i;
            const Entries<T> x = add_times(weights[u], of_this, load<Entries<T>>(at));
            store(at, x);
            sums[u].add(of_next, x);
          });
        }
        unrolled<Count>([&](int u) SHOAL_SIMD_LAMBDA { totals[u].add(sums[u]); });
      }
      const T tau = static_cast<const T*>(job.tau)[next];
      const T factor = -(job.adjoint ? conj(tau) : tau);
      // With a tau of zero a reflector is the identity, whatever its products are.
      unrolled<Count>([&](int u) SHOAL_SIMD_LAMBDA {
        weights[u] = tau == T{0} ? T{0} : factor * totals[u].total();
      });
    }
  }
  if constexpr (Count > 1) reflect_columns<T, Count / 2>(job, first);
}

}  // namespace

template <class T>
void start(Set, const ColumnsJob& job, const Share&) {
  reflect_columns<T, 4 / parts_in<T>>(job, 0);
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(ColumnsJob);
