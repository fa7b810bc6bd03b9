// To and from dense matrices.
#include "sparse/jobs.hpp"
#include "sparse/pattern.hpp"
#include "sparse/values.hpp"
#include "sparse/warp_kernel.hpp"

namespace shoal::sparse {
namespace {

/// The lanes load consecutive entries together, and then add them one at a time, so that duplicates
/// are summed in storage order.
template <class T>
struct SumWindows {
  static constexpr int max_registers = 64;

  ToDense job;
  std::int64_t windows;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team&, std::int64_t index, std::byte* on_chip) const {
    const Matrices& a = job.a;
    const Warp warp;
    const std::int64_t line = index / windows;
    const std::int64_t item = line / a.rows;
    const std::int64_t row = line - item * a.rows;
    const std::int64_t left = (index - line * windows) * job.window;
    const auto width = static_cast<int>(smaller<std::int64_t>(job.window, a.cols - left));
    auto* sums = reinterpret_cast<LongSum<T>*>(on_chip);
    for_lanes(warp, 0, width, [&](int j) { sums[j] = LongSum<T>{0}; });
    warp.sync();

    const Pattern pattern(a, item);
    const Values<T> values(a.data, item, a.format);
    const bool by_rows = a.form == Form::by_rows;
    const std::int64_t begin = by_rows ? clamped<std::int64_t>(pattern.row[row], 0, a.entries) : 0;
    const std::int64_t end = by_rows ? clamped(pattern.row[row + 1], begin, a.entries) : a.entries;
    SHOAL_UNROLL(1)
    for (std::int64_t first = begin; first < end; first += warp.size()) {
      const std::int64_t p = first + warp.rank();
      const std::int64_t column =
          p < end && (by_rows || pattern.row[p] == row) ? pattern.col[p] : -1;
      const bool inside = column >= left && column < left + width;
      const auto value = converted<LongSum<T>>(inside ? values(p) : Sum<T>{0});
      SHOAL_UNROLL(1)
      for (auto waiting = warp.votes(inside); waiting != 0; waiting &= waiting - 1) {
        if (warp.rank() == first_vote(waiting)) sums[column - left] = sums[column - left] + value;
        warp.sync();
      }
    }
    const Values<T, void> dense(job.dense, item, a.format);
    for_lanes(warp, 0, width, [&](int j) { dense.set(row, left + j, converted<Sum<T>>(sums[j])); });
  }
};

/// Stream compaction of a dense matrix's nonzeros. A NaN counts as a nonzero.
template <class T>
struct Compact {
  static constexpr int max_registers = 96;

  FromDense job;
  bool only_counts;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& warp, std::int64_t item, std::int64_t segment,
                               std::byte*) const {
    const Matrices& a = job.a;
    const Indices<void> counts(job.counts, item, true);
    std::int64_t before = 0;
    std::int64_t all = 0;
    if (job.segments > 1 && !only_counts) {
      for_lanes(warp, 0, job.segments, [&](int other) {
        before += other < segment ? counts[other] : 0;
        all += counts[other];
      });
      before = team_sum(warp, before);
      all = team_sum(warp, all);
    }
    const std::int64_t after = walk(warp, item, segment, before);
    if (only_counts) {
      if (warp.rank() == 0) counts.set(segment, after);
      return;
    }
    if (job.segments == 1) all = after;

    const std::int64_t lane = segment * warp.size() + warp.rank();
    const std::int64_t lanes = std::int64_t{job.segments} * warp.size();
    for (std::int64_t p = all + lane; p < a.entries; p += lanes) {
      store(item, p, a.rows, a.cols, Sum<T>{0});
    }
    // The end of the last row, and the starts of rows that have no columns.
    for (std::int64_t i = (a.cols > 0 ? a.rows : 0) + lane; i <= a.rows; i += lanes) {
      mark_start(item, i, all);
    }
    const std::int64_t most = a.wide ? INT64_MAX : INT32_MAX;
    if (lane == 0) Indices<void>(job.count, item, a.wide).set(0, smaller(all, most));
  }

  /// Goes through the segment by rows, with `count` nonzeros before it. Returns the new count.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE std::int64_t walk(const Team& warp, std::int64_t item,
                                               std::int64_t segment, std::int64_t count) const {
    constexpr int depth = Team::kind == TeamKind::lane ? 1 : 4;
    const Matrices& a = job.a;
    const std::int64_t size = a.rows * a.cols;
    if (size == 0) return count;
    const Values<T> dense(job.dense, item, a.format);
    const std::int64_t length = (size + job.segments - 1) / job.segments;
    const std::int64_t end = smaller((segment + 1) * length, size);
    const std::int64_t down = warp.size() / a.cols;
    const std::int64_t along = warp.size() - down * a.cols;
    std::int64_t i = (segment * length + warp.rank()) / a.cols;
    std::int64_t j = segment * length + warp.rank() - i * a.cols;
    SHOAL_UNROLL(1)
    for (std::int64_t first = segment * length; first < end; first += depth * warp.size()) {
      std::int64_t rows[depth];
      std::int64_t cols[depth];
      Sum<T> values[depth];
      unrolled<depth>([&](int u) {
        const bool inside = first + u * warp.size() + warp.rank() < end;
        rows[u] = i;
        cols[u] = inside ? j : -1;
        values[u] = inside ? dense(i, j) : Sum<T>{0};
        const bool wraps = j + along >= a.cols;
        i += down + (wraps ? 1 : 0);
        j += along - (wraps ? a.cols : 0);
      });
      unrolled<depth>([&](int u) {
        const bool nonzero = !(values[u] == Sum<T>{0});
        const auto votes = warp.votes(nonzero);
        const std::int64_t p = count + votes_before(votes, warp.rank());
        count += count_votes(votes);
        if (only_counts) return;
        if (cols[u] == 0) mark_start(item, rows[u], p);
        if (nonzero && p < a.entries) store(item, p, rows[u], cols[u], values[u]);
      });
    }
    return count;
  }

  SHOAL_DEVICE void store(std::int64_t item, std::int64_t p, std::int64_t row, std::int64_t column,
                          Sum<T> value) const {
    const Matrices& a = job.a;
    Values<T, void>(job.stored.data, item, a.format).set(p, 0, value);
    // Behind the last row any column will do, and other libraries want one in range.
    const bool is_padding = a.form == Form::by_rows && row == a.rows;
    Indices<void>(job.stored.col, item, a.wide).set(p, is_padding ? 0 : column);
    if (a.form == Form::coordinates) Indices<void>(job.stored.row, item, a.wide).set(p, row);
  }

  SHOAL_DEVICE void mark_start(std::int64_t item, std::int64_t row, std::int64_t p) const {
    if (job.a.form != Form::by_rows) return;
    Indices<void>(job.stored.row, item, job.a.wide).set(row, smaller(p, job.a.entries));
  }
};

}  // namespace

template <Target Where>
void start(const ToDense& job, Queue queue) {
  const std::int64_t windows = (job.a.cols + job.window - 1) / job.window;
  with_values(job.a.dtype, [&]<class T>() {
    for_each_team<TeamKind::group>(SumWindows<T>{job, windows}, job.a.batch * job.a.rows * windows,
                                   job.shape, queue);
  });
}

template <Target Where>
void start(const FromDense& job, Queue queue) {
  const std::int64_t steps = job.a.rows * job.a.cols / job.segments;
  with_values(job.a.dtype, [&]<class T>() {
    for (const bool only_counts : {true, false}) {
      if (only_counts && job.segments == 1) continue;
      for_each_piece(Compact<T>{job, only_counts}, job.a.batch, job.segments, job.warp_width, steps,
                     queue);
    }
  });
}

}  // namespace shoal::sparse

SHOAL_LAUNCH(sparse::ToDense);
SHOAL_LAUNCH(sparse::FromDense);
