// Rank-1 update: the upper Cholesky factor of R^H R + w w^H. Givens rotations with the rows of R
// eliminate the row w^H, one entry at a time.
#include "linalg/cholesky_update/job.hpp"
#include "platform/kernel.hpp"
#include "team/scaled_rotation.hpp"
#include "team/staging.hpp"

namespace shoal::cholesky_update {
namespace {

template <class T>
struct Update {
  static constexpr int max_registers = 96;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte*) const {
    const int n = job.n;
    const InputView<T> r(job.r, item);
    const InputView<T> w(job.w, item);
    const StridedView<T> factor = matrix_of<T>(job.factor, item);
    // The rest of w^H is stored in the output's last row, which only the last step overwrites.
    const auto rest = [&](int j) -> T& { return factor(n - 1, j); };
    for_lanes(team, 0, n, [&](int j) { rest(j) = conj(w(j, 0)); });
    team.sync();

    for_steps(team, 0, n, [&](int k) {
      if (k + team.rank() < n) {
        const T lead = rest(k);
        const bool kept = lead == T{0};
        const ScaledRotations<T, 2> rotation({r(k, k), lead});
        for_lanes(team, k, n, [&](int j) {
          T entry = r(k, j);
          if (!kept && j == k) entry = T{rotation.length()};
          if (!kept && j > k) rotation.template turn<1>(entry, rest(j));
          factor(k, j) = entry;
        });
      }
      team.sync();
    });

    for_each_entry<1>(
        team, n, n, factor.by_rows(), [](int, int) { return T{0}; },
        [&](int i, int j, T zero) {
          if (i > j) factor(i, j) = zero;
        });
    if (team.rank() == 0 && job.info != nullptr) job.info[item] = info_ok;
  }
};

}  // namespace

template <Target Where, class T>
void start(const Job& job, Queue queue) {
  for_each_team<TeamKind::group, TeamKind::block>(Update<T>{job}, job.batch, job.shape, queue);
}

}  // namespace shoal::cholesky_update

SHOAL_LAUNCH_BY_DTYPE(cholesky_update::Job);
