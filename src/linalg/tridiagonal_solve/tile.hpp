// Consecutive rows of one system on chip, with a chunk of its right-hand sides.
#pragma once

#include "linalg/blocks/staging.hpp"
#include "linalg/tridiagonal_solve/job.hpp"

namespace shoal::tridiagonal_solve {

/// The system and the right-hand sides that a team works on.
struct Assignment {
  std::int64_t index;  ///< among all chunks of all systems
  std::int64_t item;
  int first_side;
  int sides;

  SHOAL_DEVICE Assignment(const Job& job, std::int64_t item_of_batch, int chunk)
      : index(item_of_batch * job.chunks + chunk),
        item(item_of_batch),
        first_side(chunk * job.chunk),
        sides(smaller(job.chunk, job.sides - first_side)) {}

  /// For one lane of each team, which all find the same.
  SHOAL_DEVICE void report(const Job& job, int info) const {
    if (first_side == 0 && job.info != nullptr) job.info[item] = info;
  }
};

/// Factors overwrite the diagonals and `spare`, and the solutions their right-hand sides.
template <class T>
struct Tile {
  T* memory;
  int capacity;
  int first;  ///< row, of the system
  int rows;
  int sides;

  [[nodiscard]] SHOAL_DEVICE T& lower(int i) const { return memory[i]; }
  [[nodiscard]] SHOAL_DEVICE T& diagonal(int i) const { return memory[capacity + i]; }
  [[nodiscard]] SHOAL_DEVICE T& upper(int i) const { return memory[2 * capacity + i]; }
  [[nodiscard]] SHOAL_DEVICE T& spare(int i) const { return memory[3 * capacity + i]; }
  [[nodiscard]] SHOAL_DEVICE T* side(int c) const { return memory + (tile_arrays + c) * capacity; }
};

/// One that `overlaps` has the next one's first row too.
template <class T>
SHOAL_DEVICE Tile<T> tile_of(const Job& job, const Assignment& own, int index, bool overlaps,
                             std::byte* on_chip) {
  const int first = index * job.tile_rows;
  const int rows = index + 1 == job.tiles ? job.n - first : job.tile_rows + (overlaps ? 1 : 0);
  return {reinterpret_cast<T*>(on_chip), job.capacity, first, rows, own.sides};
}

/// Fills the tile and syncs. Returns the size of the largest coefficient that this lane saw.
template <class Team, class T>
SHOAL_DEVICE Real<T> load(const Team& team, const Job& job, const Assignment& own,
                          const Tile<T>& tile) {
  const InputView<T> dl(job.dl, own.item);
  const InputView<T> d(job.d, own.item);
  const InputView<T> du(job.du, own.item);
  const InputView<T> b(job.b, own.item);
  struct Row {
    T lower, diagonal, upper, side;
  };
  // Two rounds take a part of the usual length.
  constexpr int gpu_depth = sizeof(T) == 16 ? 5 : 9;
  constexpr int depth = Team::kind == TeamKind::lane ? 1 : gpu_depth;
  Real<T> peak = 0;
  in_flight<depth>(
      team.rank(), tile.rows, team.size(),
      [&](int i) {
        const int row = tile.first + i;
        return Row{dl(row, 0), d(row, 0), du(row, 0), b(row, own.first_side)};
      },
      [&](int i, Row row) {
        if (tile.first + i == 0) row.lower = T{0};
        if (tile.first + i == job.n - 1) row.upper = T{0};
        tile.lower(i) = row.lower;
        tile.diagonal(i) = row.diagonal;
        tile.upper(i) = row.upper;
        tile.side(0)[i] = row.side;
        peak = larger(larger(peak, abs_max(row.diagonal)),
                      larger(abs_max(row.lower), abs_max(row.upper)));
      });
  for_each_entry<2 * depth>(
      team, tile.rows, tile.sides - 1, b.by_rows(),
      [&](int i, int c) { return b(tile.first + i, own.first_side + 1 + c); },
      [&](int i, int c, T value) { tile.side(1 + c)[i] = value; });
  team.sync();
  return peak;
}

/// Syncs, and writes the solutions of the first `rows`.
template <class Team, class T>
SHOAL_DEVICE void store(const Team& team, const Job& job, const Assignment& own,
                        const Tile<T>& tile, int rows) {
  team.sync();
  const Output part = advanced(job.x, sizeof(T), 0, tile.first, own.first_side);
  store_entries(team, matrix_of<T>(part, own.item), rows, tile.sides,
                [&](int i, int c) { return tile.side(c)[i]; });
}

}  // namespace shoal::tridiagonal_solve
