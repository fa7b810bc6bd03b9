// The stages of svd that go through the QR factorization of a tall matrix. See tall_job.hpp.
#include "linalg/blocks/blocked_qr.hpp"
#include "linalg/blocks/staging.hpp"
#include "linalg/spectral/finish.hpp"
#include "linalg/svd/tall_job.hpp"
#include "platform/target.hpp"

namespace shoal::svd {
namespace {

template <class T>
struct TallKernel {
  static constexpr int max_registers = sizeof(T) == 4 ? 80 : 128;

  TallJob tall;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t task, std::byte* on_chip) const {
    const spectral::Job& job = tall.job;
    const std::int64_t item = task / tall.chunks;
    std::byte* const memory =
        tall.stage == TallStage::complete ? on_chip : job.workspace + item * job.workspace_stride;
    const BlockedQ<T> q{{reinterpret_cast<T*>(memory), job.layout.stride},
                        reinterpret_cast<T*>(memory + job.layout.tau),
                        reinterpret_cast<T*>(memory + tall.overlaps),
                        job.rows,
                        job.cols};
    if (tall.stage != TallStage::expand) factor(team, item, q, memory);
    if (tall.stage != TallStage::reduce) {
      const int begin = tall.first_column + static_cast<int>(task % tall.chunks) * chunk_columns;
      multiply(team, item, q, begin, smaller(begin + chunk_columns, job.left_cols));
    }
  }

  template <class Team>
  SHOAL_DEVICE void factor(const Team& team, std::int64_t item, const BlockedQ<T>& q,
                           std::byte* memory) const {
    const spectral::Job& job = tall.job;
    const bool keeps = tall.stage == TallStage::reduce;
    const Input u{job.left.data, job.left.batch_stride, job.left.row_stride, job.left.col_stride};
    load_padded(team, q.v, q.rows, q.cols, InputView<T>(keeps ? job.a : u, item));
    const Screening screening = screen_and_scale(team, q.v, q.rows, q.cols);
    const StridedView<T> r{reinterpret_cast<T*>(memory + tall.triangle), 1, q.cols};
    if (keeps) {
      if (team.rank() == 0) *reinterpret_cast<int*>(memory + tall.exponent) = screening.exponent;
      store_entries(team, r, q.cols, q.cols,
                    [&](int, int) { return screening.finite ? T{0} : not_a_number<T>(); });
      team.sync();
    }
    if (!screening.finite) return;
    factor_qr(team, q, [&](int i, int j, T value) {
      if (keeps) r(i, j) = value;
    });
  }

  /// Columns [begin, end) of U.
  template <class Team>
  SHOAL_DEVICE void multiply(const Team& team, std::int64_t item, const BlockedQ<T>& q, int begin,
                             int end) const {
    const spectral::Job& job = tall.job;
    const StridedView<T> u = matrix_of<T>(job.left, item);
    const bool failed = q.cols > 0 && std::isnan(matrix_of<Real<T>>(job.values, item)(0, 0));
    for_each_entry(
        team, q.rows, end - begin, u.by_rows(), [](int, int) { return 0; },
        [&](int i, int column, int) {
          const int j = begin + column;
          if (i < q.cols && j < q.cols) return;
          u(i, j) = failed ? not_a_number<T>() : T{static_cast<Real<T>>(i == j)};
        });
    if (failed) return;
    team.sync();
    apply_q(team, q, u, begin, end);
    if (!job.transposed) return;

    // These are the caller's right vectors, so their phases decide those of the others.
    const StridedView<T> right = matrix_of<T>(job.right, item);
    spectral::normalize_columns(
        team, u, q.rows, begin, end, true,
        [&](int j, T phase) {
          if (j >= q.cols) return;
          pipelined<LaneTeam, 4>(
              0, q.cols, 1, [&](int i) { return right(i, j); },
              [&](int i, T entry) { right(i, j) = entry * conj(phase); });
        },
        [](int) { return T{1}; });
  }
};

}  // namespace

template <Target Where, class T>
void launch_tall(const TallJob& tall, std::int64_t batch, const TeamShape& shape, Queue queue) {
  target::for_each_team<available(Where, TeamKind::block)>(TallKernel<T>{tall}, batch * tall.chunks,
                                                           shape, queue);
}

template void launch_tall<this_target, ThisScalar>(const TallJob&, std::int64_t, const TeamShape&,
                                                   Queue);

}  // namespace shoal::svd
