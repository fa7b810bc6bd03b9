// Gathers arrays into a stack, and scatters a stack's results: see group/jobs.hpp.
#include "group/jobs.hpp"
#include "platform/kernel.hpp"
#include "team/staging.hpp"

namespace shoal::group {
namespace {

template <class T>
inline constexpr bool is_index = std::is_same_v<T, std::int32_t>;

/// A band of rows of one slot, and the matrix that belongs there.
struct Share {
  Piece piece;
  int slot;
  int top;

  SHOAL_DEVICE Share(const Transfer& job, int bands, std::int64_t item)
      : piece{},
        slot(job.pieces[0].first + static_cast<int>(item / bands)),
        top(static_cast<int>(item % bands) * job.band) {
    int low = 0;
    for (int step = 64; step > 0; step /= 2) {
      if (low + step < smaller(job.count, +Transfer::max_pieces) &&
          job.pieces[low + step].first <= slot)
        low += step;
    }
    piece = job.pieces[low];
  }

  template <class Void>
  [[nodiscard]] SHOAL_DEVICE Strided<Void> array() const {
    return {piece.data, piece.batch_stride, piece.row_stride, piece.col_stride};
  }

  template <class T>
  [[nodiscard]] SHOAL_DEVICE StridedView<T> in_stack(const Transfer& job) const {
    return matrix_of<T>(Output::row_major(job.stack, job.rows, job.cols), slot);
  }
};
static_assert(Transfer::max_pieces <= 128);

template <class T, concepts::Team Team>
SHOAL_DEVICE Real<T> diagonal_value(const Team& team, Fill fill, const InputView<T>& a, int rows,
                                    int cols) {
  if (fill == Fill::zeros || fill == Fill::ones) return fill == Fill::ones ? 1 : 0;
  Real<T> peak = 0;
  for_each_entry<8>(team, rows, cols, a.by_rows(), a, [&](int i, int j, T entry) {
    if (fill != Fill::peak && i == j) entry = T{real(entry)};
    if (fill == Fill::peak || i == j || (i < j) == (fill == Fill::upper_peak))
      peak = std::fmax(peak, abs_max(entry));
  });
  peak = team_max(team, peak);
  return peak > 0 && is_finite(peak) ? peak : 1;
}

template <class T>
struct GatherKernel {
  static constexpr int max_registers = 64;

  GatherJob job;
  int bands;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* /*on_chip*/) const {
    const Share share(job, bands, item);
    const int m = share.piece.rows;
    const int n = share.piece.cols;
    const int rows = smaller(job.band, job.rows - share.top);
    const auto out = share.in_stack<T>(job);
    const int matrix = share.slot - share.piece.first;
    if constexpr (is_index<T>) {
      const auto given = matrix_of<const T>(share.array<const void>(), matrix);
      for_lanes(team, share.top, share.top + rows, [&](int i) {
        T index = i < m ? given(i, 0) : i + 1;
        if (job.fill == Fill::pivots && index >= m) index = -1;
        if (job.fill == Fill::ldl_pivots && i < m && (index > m || index < -m)) index = 0;
        out(i, 0) = index;
      });
    } else {
      const InputView<T> a(share.array<const void>(), matrix);
      for_each_entry<8>(
          team, rows, job.cols, a.by_rows(),
          [&](int i, int j) { return share.top + i < m && j < n ? a(share.top + i, j) : T{0}; },
          [&](int i, int j, T entry) {
            if (j < n || share.top + i - m != j - n) out(share.top + i, j) = entry;
          });
      if (share.top > 0) return;
      if (job.extents != nullptr && team.rank() == 0) job.extents[share.slot] = {m, n};
      const int added = smaller(job.rows - m, job.cols - n);
      if (added == 0) return;
      const Real<T> value = diagonal_value(team, job.fill, a, m, n);
      for_lanes(team, 0, added, [&](int k) { out(m + k, n + k) = T{value}; });
    }
  }
};

template <class T>
struct ScatterKernel {
  static constexpr int max_registers = 64;

  ScatterJob job;
  int bands;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* /*on_chip*/) const {
    const Share share(job, bands, item);
    const int m = share.piece.rows;
    if (share.top >= m) return;
    const auto from = share.in_stack<const T>(job);
    const auto out = matrix_of<T>(share.array<void>(), share.slot - share.piece.first);
    const auto place = [&](int k, Take sifted) {
      return job.take == sifted ? job.kept[std::int64_t{share.slot} * job.kept_stride + k] : k;
    };
    for_each_entry<4>(
        team, smaller(job.band, m - share.top), share.piece.cols, true,
        [&](int i, int j) {
          return from(place(share.top + i, Take::kept_rows), place(j, Take::kept_columns));
        },
        [&](int i, int j, T entry) {
          if constexpr (is_index<T>) {
            if (job.take == Take::pivots && entry >= m) entry = share.top + i;
          }
          out(share.top + i, j) = entry;
        });
  }
};

template <class T>
struct SiftKernel {
  using R = Real<T>;
  static constexpr int max_registers = 64;

  SiftJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t slot, std::byte* on_chip) const {
    const Extent own = job.extents[slot];
    const int wanted = smaller(own.rows, own.cols);
    const int added = job.count - wanted;
    std::int32_t* const kept = job.kept + slot * job.count;
    const auto padding = [&](const Input& input) {
      return real(InputView<T>(input, slot)(own.rows, own.cols));
    };
    const int start = added == 0 || job.vectors.data != nullptr
                          ? wanted
                          : start_of_run(team, slot, added, padding(job.a));
    for_lanes(team, 0, wanted, [&](int k) { kept[k] = k < start ? k : k + added; });
    if (added == 0 || job.vectors.data == nullptr) return;

    // Values may tie, but each vector lies either in the padding's rows or in the others.
    auto* const is_own = reinterpret_cast<bool*>(on_chip);
    const InputView<T> v(job.vectors, slot);
    const R scale = job.b.data != nullptr ? std::sqrt(padding(job.b)) : 1;
    for_lanes(team, 0, job.count, [&](int j) {
      R weight = 0;
      for (int i = own.rows; i < job.rows; ++i) weight += abs_squared(v(i, j) * scale);
      is_own[j] = !(weight > R{0.5});
    });
    team.sync();
    for_lanes(team, 0, job.count, [&](int j) {
      int before = 0;
      for_steps(team, 0, j, [&](int k) { before += static_cast<int>(is_own[k]); });
      if (is_own[j] && before < wanted) kept[before] = j;
    });
  }

  /// Where the `length` values begin that are nearest to `value`.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE int start_of_run(const Team& team, std::int64_t slot, int length,
                                              R value) const {
    const InputView<R> w(job.values, slot);
    R least = Limits<R>::largest;
    int start = 0;
    for_lanes(team, 0, job.count - length + 1, [&](int k) {
      const R distance =
          larger(std::fabs(w(k, 0) - value), std::fabs(w(k + length - 1, 0) - value));
      if (distance <= least) {
        least = distance;
        start = k;
      }
    });
    const R best = -team_max(team, -least);
    return team_max(team, least == best ? start : 0);
  }
};

template <class Kernel, class Job>
void start_by_bands(const Job& job, Queue queue) {
  const int bands = (job.rows - 1) / job.band + 1;
  for_each_team<TeamKind::block>(
      Kernel{job, bands}, std::int64_t{job.end - job.pieces[0].first} * bands, job.shape, queue);
}

}  // namespace

template <Target Where, class T>
void start(const GatherJob& job, Queue queue) {
  start_by_bands<GatherKernel<T>>(job, queue);
}

template <Target Where, class T>
void start(const ScatterJob& job, Queue queue) {
  start_by_bands<ScatterKernel<T>>(job, queue);
}

template <Target Where, class T>
void start(const SiftJob& job, Queue queue) {
  for_each_team<TeamKind::block>(SiftKernel<T>{job}, job.slots, job.shape, queue);
}

}  // namespace shoal::group

SHOAL_LAUNCH_BY_DTYPE(group::GatherJob);
SHOAL_LAUNCH_BY_DTYPE(group::ScatterJob);
SHOAL_LAUNCH_BY_DTYPE(group::SiftJob);
SHOAL_ENTRY(std::int32_t, group::GatherJob);
SHOAL_ENTRY(std::int32_t, group::ScatterJob);
