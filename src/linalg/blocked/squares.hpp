// Stages a matrix through shared memory in 32 x 32 squares, as a tiled transpose does, so that
// reads and writes are both coalesced whatever the two layouts.
#pragma once

#include "linalg/blocked/moves_job.hpp"
#include "team/loops.hpp"

namespace shoal::blocked {

/// For a launch with the blocks of `squares_of`.
template <class T, concepts::Team Team>
class Square {
 public:
  static constexpr int side = Copy::side;

  SHOAL_DEVICE Square(const Team& team, int part, std::byte* on_chip, int rows, int cols)
      : team_(team), entries_(reinterpret_cast<T*>(on_chip)), rows_(rows), cols_(cols) {
    const int down = (rows + side - 1) / side;
    row_ = part % down * side;
    col_ = part / down * side;
  }

  /// Loads `entry(i, j)` for this thread block's square, and syncs.
  template <class Entry>
  SHOAL_DEVICE void load(bool by_rows, const Entry& entry) const {
    for_each(by_rows, entry, [&](int i, int j, T value) { kept(i, j) = value; });
    team_.sync();
  }

  /// Calls `use(i, j, value)` for each entry that was loaded.
  template <class Use>
  SHOAL_DEVICE void store(bool by_rows, const Use& use) const {
    for_each(by_rows, [&](int i, int j) { return kept(i, j); }, use);
  }

 private:
  [[nodiscard]] SHOAL_DEVICE T& kept(int i, int j) const {
    return entries_[(j - col_) * (side + 1) + (i - row_)];
  }

  template <class Load, class Use>
  SHOAL_DEVICE void for_each(bool by_rows, const Load& load, const Use& use) const {
    const auto row_of = [&](unsigned k) {
      return row_ + static_cast<int>(by_rows ? k / side : k % side);
    };
    const auto col_of = [&](unsigned k) {
      return col_ + static_cast<int>(by_rows ? k % side : k / side);
    };
    const auto inside = [&](int k) { return row_of(k) < rows_ && col_of(k) < cols_; };
    pipelined<Team, sizeof(T) < 16 ? deep_depth<Team> : shallow_depth<Team>>(
        team_.rank(), side * side, team_.size(),
        [&](int k) { return inside(k) ? load(row_of(k), col_of(k)) : T{0}; },
        [&](int k, T value) {
          if (inside(k)) use(row_of(k), col_of(k), value);
        });
  }

  const Team& team_;
  T* entries_;
  int rows_;
  int cols_;
  int row_ = 0;
  int col_ = 0;
};

}  // namespace shoal::blocked
