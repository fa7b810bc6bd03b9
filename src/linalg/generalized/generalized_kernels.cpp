// What the generalized eigh does before and after its stages.
#include "linalg/generalized/job.hpp"
#include "platform/kernel.hpp"
#include "team/phase.hpp"

namespace shoal::generalized {
namespace {

/// Fills `reduced` with the Hermitian matrix that one triangle of `a` stands for, a lane to an
/// entry.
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

/// The info of an eigh stage that gave NaN. That stage writes none, since `info` holds Cholesky's.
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

/// Sets the vectors' phases and the info, with a lane for each vector, or one if there are none.
template <class T>
struct Finish {
  static constexpr int max_registers = 64;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    if (job.vectors.data != nullptr) {
      const StridedView<T> v = matrix_of<T>(job.vectors, item);
      const auto j = static_cast<int>(place);
      const Real<T> size = peak_of(LaneTeam{}, 0, job.n, [&](int i) { return v(i, j); });
      fix_phase(LaneTeam{}, v, job.n, j, unit_scale(size));
    }
    if (place > 0 || job.info == nullptr || job.info[item] != info_ok) return;
    if (std::isnan(matrix_of<Real<T>>(job.values, item)(0, 0))) {
      job.info[item] = cause_of_failure(matrix_of<T>(job.reduced, item), job.n);
    }
  }
};

}  // namespace

template <Target Where, class T>
void start(const Job& job, Queue queue) {
  const std::int64_t n = job.n;
  if (job.step == Step::mirror) {
    for_each_place(Mirror<T>{job}, job.batch, n * n, sizeof(T), queue);
  } else if (const bool vectors = job.vectors.data != nullptr; vectors || job.info != nullptr) {
    for_each_place(Finish<T>{job}, job.batch, vectors ? n : 1, n * sizeof(T), queue);
  }
}

}  // namespace shoal::generalized

SHOAL_LAUNCH_BY_DTYPE(generalized::Job);
