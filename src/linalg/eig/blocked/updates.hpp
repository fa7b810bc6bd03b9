// Applies the similarity of a diagonal window to the rest of H, and to Z. The rows and columns,
// which are called lines, pass through the chip in strips.
#pragma once

#include "linalg/eig/blocked/jobs.hpp"
#include "linalg/eig/chain_replay.hpp"
#include "platform/async_copy.hpp"
#include "team/packets.hpp"

namespace shoal::eig {

/// The number of an update's lines: first the columns right of its window, then the rows above it,
/// then the rows of Z.
SHOAL_DEVICE int lines_of(const Update& update, const Iterate& job) {
  return (update.col_end - update.end) + (update.begin - update.row_begin) + job.z.cols;
}

/// The number of an update's parts. Part 0 has as many lines as a window has steps, which are the
/// columns that the next window reads, and the others have `layout.lines`.
SHOAL_DEVICE int parts_of(const Update& update, const Iterate& job) {
  const int later = larger(lines_of(update, job) - job.layout.steps, 0);
  return 1 + (later + job.layout.lines - 1) / job.layout.lines;
}

template <concepts::Team Team, class T>
class Updater {
 public:
  SHOAL_DEVICE Updater(const Team& team, const Iterate& job, std::int64_t item, std::byte* on_chip,
                       const Update& update)
      : team_(team),
        job_(job),
        item_(item),
        update_(update),
        size_(update.end - update.begin),
        transform_(on_chip + job.layout.square),
        strip_{reinterpret_cast<T*>(on_chip + job.layout.strip), job.layout.strip_lines | 1} {}

  /// Does the parts [first, end). The caller syncs before; it syncs at the end.
  SHOAL_DEVICE void apply(int first, int end) const {
    const int bytes = update_.bulges == 0
                          ? size_ * size_ * static_cast<int>(sizeof(T))
                          : update_.bulges * update_.steps * static_cast<int>(sizeof(ChainStep<T>));
    const auto* transform = Work::array<Packet<T>>(job_.transforms[update_.slot], item_);
    for_lanes(team_, 0, (bytes + packet_bytes - 1) / packet_bytes, [&](int k) {
      start_copy(reinterpret_cast<Packet<T>*>(transform_) + k, transform + k, true);
    });
    end = smaller(first_line(end), lines_of(update_, job_));
    SHOAL_UNROLL(1)
    for (first = first_line(first); first < end; first += job_.layout.strip_lines) {
      const int count = smaller(job_.layout.strip_lines, end - first);
      for_strip(first, count, [&](T* near, const T* far) { start_copy(near, far, true); });
      finish_copies();
      team_.sync();
      // A product goes after the strip, where a chain's longer lines have room.
      const int result = update_.bulges == 0 ? size_ * strip_.col_stride : 0;
      if (update_.bulges == 0) {
        multiply(columns() - first, count, result);
      } else {
        replay(columns() - first, count);
      }
      team_.sync();
      for_strip(first, count, [&](const T* near, T* far) { *far = near[result]; });
      team_.sync();
    }
    finish_copies();
  }

 private:
  [[nodiscard]] SHOAL_DEVICE int columns() const { return update_.col_end - update_.end; }

  [[nodiscard]] SHOAL_DEVICE int first_line(int part) const {
    return part == 0 ? 0 : job_.layout.steps + (part - 1) * job_.layout.lines;
  }

  /// Calls `body(near, far)` with the places on chip and in device memory of each entry of the
  /// lines from `first` on, in an order that coalesces.
  template <class Body>
  SHOAL_DEVICE void for_strip(int first, int count, const Body& body) const {
    const auto h = Work::columns<T>(job_.h, item_);
    const auto lanes = nearby(team_);
    const int warp = team_.rank() / lanes.size();
    const int warps = team_.size() / lanes.size();
    // Either way, a warp takes part of a column of H or Z at a time.
    const auto across = [&](T* near, int near_step, T* far, int length) {
      near += warp * near_step;
      far += warp * h.col_stride;
      SHOAL_UNROLL(4)
      for (int j = warp; j < length; j += warps) {
        body(near, far);
        near += warps * near_step;
        far += warps * h.col_stride;
      }
    };
    const int own_columns = smaller(columns() - first, count);
    for_lanes(lanes, 0, own_columns > 0 ? size_ : 0, [&](int k) {
      across(&strip_(0, k), 1, &h(update_.begin + k, update_.end + first), own_columns);
    });
    for_lanes(lanes, larger(own_columns, 0), count, [&](int line) {
      const int row = first + line - columns() + update_.row_begin;
      T* const far = row < update_.begin
                         ? &h(row, update_.begin)
                         : &Work::columns<T>(job_.z, item_)(row - update_.begin, update_.begin);
      across(&strip_(line, 0), strip_.col_stride, far, size_);
    });
  }

  /// Multiplies the strip by the unitary matrix, and writes that `result` entries further on. Its
  /// first `own_columns` lines are columns, which are multiplied as the rows of their conjugates.
  SHOAL_DEVICE void multiply(int own_columns, int count, int result) const {
    constexpr int panel = 4;
    const MatrixView<T, Memory::on_chip> u{reinterpret_cast<T*>(transform_), size_};
    for_lanes(team_, 0, (size_ + panel - 1) / panel * count, [&](int task) {
      const int j = task / count * panel;
      const int i = task % count;
      const auto as_row = [&](T entry) { return i < own_columns ? conj(entry) : entry; };
      T sums[panel] = {};
      SHOAL_UNROLL(4)
      for (int k = 0; k < size_; ++k) {
        unrolled<panel>([&](int c) {
          sums[c] = multiply_add(as_row(strip_(i, k)), u(k, smaller(j + c, size_ - 1)), sums[c]);
        });
      }
      unrolled<panel>([&](int c) {
        if (j + c < size_) (&strip_(i, j + c))[result] = as_row(sums[c]);
      });
    });
  }

  /// Applies the chain's steps to the strip. On a GPU a line has a lane for each group of bulges,
  /// and each of those follows the one before by a barrier.
  SHOAL_DEVICE void replay(int own_columns, int count) const {
    const auto* const log = reinterpret_cast<const ChainStep<T>*>(transform_);
    if constexpr (Team::kind == TeamKind::lane) {
      for (int i = 0; i < count; ++i)
        replay_chain(update_, log, strip_.walk(i, 0, 0, 1), i < own_columns);
    } else {
      const int groups = update_.bulges / bulge_group;
      const int rounds = update_.steps / step_group;
      // Whole warps have the same group where they can, and so load the same steps.
      const int width = team_.warp().size();
      const int across = smaller((count + width - 1) / width * width, job_.layout.strip_lines);
      const int group = team_.rank() / across;
      const int i = team_.rank() - group * across;
      const bool wanted = group < groups && i < count;
      GroupReplay replay(update_, log, group, strip_.walk(i, 0, 0, 1), i < own_columns, wanted);
      for_steps(team_, -group, rounds + groups - 1 - group, [&](int round) {
        if (wanted && round >= 0 && round < rounds) replay.advance();
        team_.sync();
      });
      replay.finish();
    }
  }

  const Team& team_;
  const Iterate& job_;
  std::int64_t item_;
  const Update& update_;
  int size_;
  std::byte* transform_;
  MatrixView<T, Memory::on_chip> strip_;  // a row for each line
};

}  // namespace shoal::eig
