// What the generalized eigh does before and after its stages.
#include "core/dispatch.hpp"
#include "linalg/blocks/spread.hpp"
#include "linalg/generalized/job.hpp"
#include "linalg/spectral/finish.hpp"

namespace shoal::generalized {
namespace {

/// A lane for each entry.
template <class T>
struct Mirror {
  static constexpr int max_registers = 32;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    const StridedView<T> out = matrix_of<T>(job.reduced, item);
    // There are at most 2^32 places.
    auto i = static_cast<int>(static_cast<unsigned>(place) / job.n);
    auto j = static_cast<int>(static_cast<unsigned>(place) % job.n);
    if (!out.by_rows()) swap_values(i, j);
    const bool given = (i < j) == job.upper;
    const T entry = InputView<T>(job.a, item)(given ? i : j, given ? j : i);
    const T off_diagonal = given ? entry : conj(entry);
    out(i, j) = i == j ? T{real(entry)} : off_diagonal;
  }
};

/// Makes the largest entry of column j real and positive. The column may be of any size.
template <class T>
SHOAL_DEVICE void fix_phase(const StridedView<T>& v, int n, int j) {
  using R = Real<T>;
  const LaneTeam lane;
  const auto entry = [&](int i) { return v(i, j); };
  const R scale = is_complex_v<T> ? unit_scale(peak_of(lane, 0, n, entry)) : 1;
  R largest = 0;
  int peak_row = -1;
  pipelined<LaneTeam, 4>(0, n, 1, entry, [&](int i, T value) {
    const R size = is_complex_v<T> ? abs_squared(value * scale) : abs1(value);
    if (size > largest) {
      largest = size;
      peak_row = i;
    }
  });
  if (peak_row < 0) return;  // all NaN
  const T phase = spectral::phase_for(entry(peak_row) * scale);
  pipelined<LaneTeam, 4>(0, n, 1, entry, [&](int i, T value) {
    v(i, j) = i == peak_row ? T{real(value * phase)} : value * phase;
  });
}

/// The info of an eigh that gave NaN. It had nowhere to write it, since Cholesky's comes first.
template <class T>
SHOAL_DEVICE std::int32_t cause_of_failure(const StridedView<T>& reduced, int n) {
  // The solves spread a NaN towards the last entry.
  for (int i = n - 1; i >= 0; --i) {
    for (int j = i; j >= 0; --j) {
      if (!is_finite(i == j ? T{real(reduced(i, j))} : reduced(i, j))) return info_not_finite;
    }
  }
  return info_no_convergence;
}

/// A lane for each vector, or one for the matrix.
template <class T>
struct Finish {
  static constexpr int max_registers = 64;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    if (job.vectors.data != nullptr) {
      fix_phase(matrix_of<T>(job.vectors, item), job.n, static_cast<int>(place));
    }
    if (place > 0 || job.info == nullptr || job.info[item] != info_ok) return;
    if (std::isnan(matrix_of<Real<T>>(job.values, item)(0, 0))) {
      job.info[item] = cause_of_failure(matrix_of<T>(job.reduced, item), job.n);
    }
  }
};

}  // namespace

template <Target Where>
void Kernels<Where>::launch(const Job& job, Queue queue) {
  const std::int64_t n = job.n;
  with_scalar(job.dtype, [&]<class T>() {
    if (job.step == Step::mirror) {
      for_each_place(Mirror<T>{job}, job.batch, n * n, sizeof(T), queue);
    } else if (const bool vectors = job.vectors.data != nullptr; vectors || job.info != nullptr) {
      for_each_place(Finish<T>{job}, job.batch, vectors ? n : 1, n * sizeof(T), queue);
    }
  });
}

template struct Kernels<this_target>;

}  // namespace shoal::generalized
