// The stages of svd that go through the QR factorization of a tall matrix. See tall_job.hpp.
#include "linalg/eigh_svd/finish.hpp"
#include "linalg/svd/tall_job.hpp"
#include "linalg/svd/tall_qr.hpp"
#include "platform/kernel.hpp"
#include "team/staging.hpp"

namespace shoal::svd {
namespace {

/// What one team does: a segment of a matrix, or a chunk of that.
template <class T, concepts::Team Team>
class TallTask {
 public:
  using R = Real<T>;
  using Chunk = MatrixView<T, Memory::device>;

  SHOAL_DEVICE TallTask(const Team& team, const TallJob& job, std::int64_t task, std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(task / (std::int64_t{job.segments} * job.chunks)),
        chunk_(on_chip) {
    const auto rest = static_cast<int>(task - item_ * job.segments * job.chunks);
    segment_ = rest / job.chunks;
    begin_ = job.first_column + rest % job.chunks * job.chunk_columns;
    end_ = smaller(begin_ + job.chunk_columns, job.end_column);
    const int even = job.rows / job.segments;
    const int longer = job.rows % job.segments;
    top_ = segment_ * even + smaller(segment_, longer);

    std::byte* memory = on_chip;
    if (job.stage == TallStage::complete) {
      chunk_ += job.layout.bytes;
    } else {
      memory = job.workspace + item_ * job.workspace_stride + segment_ * job.layout.bytes;
    }
    exponent_ = reinterpret_cast<int*>(memory + job.layout.exponent);
    q_ = {{reinterpret_cast<T*>(memory), job.layout.stride},
          reinterpret_cast<T*>(memory + job.layout.tau),
          reinterpret_cast<T*>(memory + job.layout.overlaps),
          even + (segment_ < longer ? 1 : 0),
          job.cols};
  }

  /// Left-looking QR of the segment: a chunk is updated by all earlier reflectors, then factored.
  SHOAL_DEVICE void factor() const {
    const bool reduces = job_.stage == TallStage::reduce;
    const InputView<T> a(job_.a, item_);
    const auto source = [&](int i, int j) { return a(top_ + i, j); };
    const int earlier = reduces && job_.earlier_exponents != nullptr ? align_exponents() : 0;
    Peak<T> peak;
    for_each_entry<8>(team_, q_.rows, q_.cols, a.by_rows(), source,
                      [&](int, int, T value) { peak.add(value); });
    const Screening screening = peak.screening(team_);
    // An R that was scaled down stays so, since a column's norm may overflow.
    const int kept = larger(screening.exponent, 0);
    if (reduces) {
      if (team_.rank() == 0) *exponent_ = earlier + kept;
      store_entries(team_, triangle(), q_.cols, q_.cols,
                    [&](int, int) { return screening.finite ? T{0} : not_a_number<T>(); });
    }
    if (!screening.finite) return;

    const bool staged = reduces && job_.staged;
    const int width = staged ? job_.chunk_columns : q_.cols;
    SHOAL_UNROLL(1)
    for (int begin = 0; begin < q_.cols; begin += width) {
      const int count = smaller(width, q_.cols - begin);
      const Chunk c = staged ? Chunk{reinterpret_cast<T*>(chunk_), q_.v.col_stride} : q_.v;
      for_each_entry<8>(
          team_, q_.rows, count, a.by_rows(), [&](int i, int j) { return source(i, begin + j); },
          [&](int i, int j, T value) { c(i, j) = value * power_of_two<R>(-screening.exponent); });
      clear_padding(team_, c, q_.rows, count);
      team_.sync();
      factor_columns(team_, q_, c, begin, count, [&](int i, int j, T value) {
        if (reduces) triangle()(i, j) = value * power_of_two<R>(screening.exponent - kept);
      });
      if (staged) {
        fill_columns(team_, q_.v, q_.rows, begin, begin + count,
                     [&](int p, int j) { return packets(c.column(j - begin))[p]; });
        team_.sync();
      }
    }
  }

  SHOAL_DEVICE void multiply() const {
    StridedView<T> u = matrix_of<T>(job_.u, item_);
    u.data = &u(top_, begin_);
    const int count = end_ - begin_;
    const bool failed = has_failed();
    const bool staged = job_.staged && !failed;
    const MatrixView<T, Memory::on_chip> c{reinterpret_cast<T*>(chunk_), job_.layout.stride};
    store_entries(team_, staged ? StridedView<T>{c.data, 1, c.col_stride} : u, q_.rows, count,
                  [&](int i, int column) {
                    const int j = begin_ + column;
                    if (failed) return not_a_number<T>();
                    return i < q_.cols && j < q_.cols ? triangle()(i, j)
                                                      : T{static_cast<R>(i == j)};
                  });
    if (staged) {
      clear_padding(team_, c, q_.rows, count);
      team_.sync();
      apply_q(team_, q_, Chunk{c.data, c.col_stride}, count);
      store_entries(team_, u, q_.rows, count, c);
    } else if (!failed) {
      team_.sync();
      apply_q(team_, q_, u, count);
    }
  }

  SHOAL_DEVICE void normalize() const {
    if (has_failed()) return;
    const StridedView<T> right = matrix_of<T>(job_.right, item_);
    eigh_svd::normalize_columns(
        team_, matrix_of<T>(job_.u, item_), job_.rows, begin_, end_, true,
        [&](int j, T phase) {
          pipelined<LaneTeam, 4>(
              0, j < job_.cols ? job_.cols : 0, 1, [&](int i) { return right(i, j); },
              [&](int i, T entry) { right(i, j) = entry * conj(phase); });
        },
        [](int) { return T{1}; });
  }

  SHOAL_DEVICE void restore() const {
    const StridedView<R> values = matrix_of<R>(job_.values, item_);
    for_lanes(team_, 0, job_.cols,
              [&](int k) { values(k, 0) = times_power_of_two(values(k, 0), *exponent_); });
  }

 private:
  /// Rescales the previous level's R factors within this segment to a common exponent, and returns
  /// it. Syncs.
  [[nodiscard]] SHOAL_DEVICE int align_exponents() const {
    const auto exponent_of_row = [&](int i) {
      const std::int64_t offset =
          item_ * job_.workspace_stride + (top_ + i) / job_.cols * job_.earlier_step;
      return *reinterpret_cast<const int*>(job_.earlier_exponents + offset);
    };
    int highest = 0;
    for_lanes(team_, 0, q_.rows, [&](int i) { highest = larger(highest, exponent_of_row(i)); });
    highest = team_max(team_, highest);
    const StridedView<T> a = matrix_of<T>(job_.u, item_);
    for_lanes(team_, 0, highest > 0 ? q_.rows : 0, [&](int i) {
      const R factor = power_of_two<R>(exponent_of_row(i) - highest);
      for_steps(team_, 0, q_.cols, [&](int j) { a(top_ + i, j) = a(top_ + i, j) * factor; });
    });
    team_.sync();
    return highest;
  }

  /// The segment's part of the stack.
  [[nodiscard]] SHOAL_DEVICE StridedView<T> triangle() const {
    StridedView<T> stack = matrix_of<T>(job_.stack, item_);
    stack.data = &stack(segment_ * job_.cols, 0);
    return stack;
  }

  [[nodiscard]] SHOAL_DEVICE bool has_failed() const {
    return job_.cols > 0 && std::isnan(matrix_of<R>(job_.values, item_)(0, 0));
  }

  Team team_;
  const TallJob& job_;
  std::int64_t item_;
  std::byte* chunk_;
  int* exponent_ = nullptr;
  BlockedQ<T> q_{};
  int segment_ = 0;
  int top_ = 0;  // its first row
  int begin_ = 0;
  int end_ = 0;
};

template <class T>
struct TallKernel {
  static constexpr int max_registers = 128;

  TallJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const TallTask<T, Team> task(team, job, index, on_chip);
    if (job.stage == TallStage::reduce || job.stage == TallStage::complete) task.factor();
    if (job.stage == TallStage::expand || job.stage == TallStage::complete) task.multiply();
    if (job.stage == TallStage::normalize) task.normalize();
    if (job.stage == TallStage::restore) task.restore();
  }
};

}  // namespace

template <Target Where, class T>
void start(const ForTeams<TallJob>& work, Queue queue) {
  for_each_team<TeamKind::block>(TallKernel<T>{work.job}, work.count, work.shape, queue);
}

}  // namespace shoal::svd

SHOAL_LAUNCH_BY_DTYPE(ForTeams<svd::TallJob>);
