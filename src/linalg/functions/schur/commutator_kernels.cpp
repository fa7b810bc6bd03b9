// The Sylvester equations of all of a Schur form's invariant subspaces, which give its derivative.
// A block needs those nearer to the lower left corner, or in the adjoint those farther from it.
#include "linalg/functions/schur/blocks.hpp"
#include "linalg/functions/schur/job.hpp"
#include "platform/kernel.hpp"

namespace shoal::functions {
namespace {

template <class T>
struct CommutatorKernel {
  static constexpr int max_registers = 128;

  CommutatorJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* /*on_chip*/) const {
    const int n = job.n;
    const bool adjoint = job.adjoint;
    const InputView<T> form(job.t, item);
    const auto x = matrix_of<T>(job.x, item);
    const auto t = [&](int i, int j) { return adjoint ? conj(form(j, i)) : form(i, j); };
    const auto minus_t = [&](int i, int j) { return -t(i, j); };
    // Whether rows k - 1 and k are in one block. Those of a form that failed are not.
    const auto joins = [&](int k) {
      return !is_complex_v<T> && k > 0 && k < n && abs_max(form(k, k - 1)) > 0;
    };
    store_entries(team, x, n, n, Zeros<T>{});
    team.sync();
    for_steps(team, 1, n, [&](int step) {
      const int distance = adjoint ? step : n - step;
      for_lanes(team, 0, n - distance, [&](int j) {
        const int i = j + distance;
        const Span rows{joins(i) ? i - 1 : i, i};
        const Span cols{j, joins(j + 1) ? j + 1 : j};
        if (joins(i + 1) || joins(j) || rows.first <= cols.last) return;
        if (InputView<T>(job.keep, item)(rows.first, j) == T{0}) return;
        auto c = Block<T>::of(InputView<T>(job.c, item), rows, cols);
        c.add_products(-1, t, x, rows, cols, adjoint ? cols.last + 1 : i + 1,
                       adjoint ? rows.first : n);
        c.add_products(1, x, t, rows, cols, adjoint ? cols.last + 1 : 0, adjoint ? rows.first : j);
        solve_block(Block<T>::on_diagonal(t, rows), Block<T>::on_diagonal(minus_t, cols), c)
            .store(x, rows, cols);
      });
      team.sync();
    });
  }
};

}  // namespace

template <Target Where, class T>
void start(const ForTeams<CommutatorJob>& work, Queue queue) {
  for_each_team<TeamKind::group, TeamKind::block>(CommutatorKernel<T>{work.job}, work.count,
                                                  work.shape, queue);
}

}  // namespace shoal::functions

SHOAL_LAUNCH_BY_DTYPE(ForTeams<functions::CommutatorJob>);
