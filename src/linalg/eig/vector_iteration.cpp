#include "linalg/eig/vector_iteration.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "linalg/eig/deflation.hpp"
#include "linalg/eig/shifts.hpp"
#include "linalg/eig/sweep_job.hpp"
#include "linalg/lapack/passes.hpp"
#include "platform/simd/dispatch.hpp"

namespace shoal::eig {
namespace {

using lapack::Int;

/// Sweeps without a deflation. More would add up too many rounding errors.
constexpr int max_stalled = 60;

/// An odd number of cache lines, which spreads a column over the sets of the cache.
template <class T>
std::int64_t stride_for(Int n) {
  return static_cast<std::int64_t>(odd_multiple(n + 3, 64 / sizeof(T)));
}

template <class T>
bool converge(simd::SweepJob job) {
  constexpr int order = is_complex_v<T> ? 2 : 3;
  const StridedView<T> h{static_cast<T*>(job.h), job.stride, 1};
  T start[order];
  job.start = start;
  int lo = 0;
  int stalled = 0;
  for (int hi = job.n - 1; hi >= order - 1;) {
    const Real<T> floor = deflation_floor(LaneTeam{}, h, lo, hi, stalled);
    const int last_lo = lo;
    lo = hi;
    while (lo > last_lo && !is_negligible(h, lo, hi, floor)) --lo;
    if (lo > 0) h(lo, lo - 1) = T{0};
    if (hi - lo < order - 1) {
      hi = lo - 1;
      lo = stalled = 0;
      continue;
    }
    if (stalled == max_stalled) return false;
    first_bulge_column(
        h, lo, exceptional_shift_if_due(h, lo, hi, stalled++, wilkinson_shift(h, hi)), start);
    job.top = lo;
    job.bottom = hi;
    simd::launch<T>(simd::instruction_set(), job, {0, 1});
  }
  return true;
}

}  // namespace

template <class T>
std::int64_t VectorIteration<T>::work_size(Int n) {
  return 2 * stride_for<T>(n) * (n + 1);
}

template <class T>
bool VectorIteration<T>::run(const lapack::Matrix<T>& h, bool whole, T* z) const {
  const Int n = h.rows;
  const auto stride = static_cast<Int>(stride_for<T>(n));
  const std::int64_t entries = work_size(n) / 2;
  const auto own_h = lapack::columns(work, stride, n).block(0, 0, n, n).transposed();
  const auto own_z = lapack::columns(work + entries, stride, n).block(0, 0, n, n);
  std::fill_n(work, z == nullptr ? entries : 2 * entries, T{0});
  lapack::copy(h, own_h);
  lapack::clear_below(own_h, 1);
  if (z != nullptr) lapack::copy(lapack::columns(z, n, n), own_z);
  if (!converge<T>({work, z == nullptr ? nullptr : own_z.data(), stride, n, whole})) return false;
  lapack::copy(own_h, h);
  if (z != nullptr) lapack::copy(own_z, lapack::columns(z, n, n));
  return true;
}

template struct VectorIteration<float>;
template struct VectorIteration<double>;
template struct VectorIteration<Complex<float>>;
template struct VectorIteration<Complex<double>>;

}  // namespace shoal::eig
