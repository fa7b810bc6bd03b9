// Consecutive rows of one system on chip, with a chunk of its right-hand sides.
#pragma once

#include "linalg/tridiagonal_solve/job.hpp"
#include "team/equilibration.hpp"
#include "team/staging.hpp"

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

  /// Writes the system's info. One lane of each team calls it; all chunks find the same value.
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

/// Tile `index` of a system, not yet loaded. One that `overlaps` has the next one's first row too.
template <class T>
SHOAL_DEVICE Tile<T> tile_of(const Job& job, const Assignment& own, int index, bool overlaps,
                             std::byte* on_chip) {
  const int first = index * job.tile_rows;
  const int rows = index + 1 == job.tiles ? job.n - first : job.tile_rows + (overlaps ? 1 : 0);
  return {reinterpret_cast<T*>(on_chip), job.capacity, first, rows, own.sides};
}

/// Calls `visit(c, first, step)`, which is to handle rows first, first + step, ... of right-hand
/// side c, so that the lanes' accesses coalesce.
template <concepts::Team Team, class Visit>
SHOAL_DEVICE void share_sides(const Team& team, int begin, int end, bool by_rows,
                              const Visit& visit) {
  const int count = end - begin;
  const int bits =
      by_rows && count > 1 ? smaller(highest_bit(count - 1) + 1, highest_bit(team.size())) : 0;
  SHOAL_UNROLL(1)
  for (int c = begin + (team.rank() & ((1 << bits) - 1)); c < end; c += 1 << bits) {
    visit(c, team.rank() >> bits, team.size() >> bits);
  }
}

/// Like `in_flight`: calls `use(i, entries)`, with an entry from each cursor of `InputView::down`.
/// The cursors advance past the end too, which saves a select between two addresses.
template <int Depth, class T, class Use, class... Cursors>
SHOAL_DEVICE void descend(int first, int end, int step, const Use& use, Cursors... columns) {
  T entries[Depth][sizeof...(columns)] = {};
  SHOAL_UNROLL(1)
  for (int i = first; i < end; i += Depth * step) {
    unrolled<Depth>([&](int u) {
      if (int k = 0; u * step < end - i) ((entries[u][k++] = columns.value()), ...);
      (columns.advance(), ...);
    });
    unrolled<Depth>([&](int u) {
      if (u * step < end - i) use(i + u * step, entries[u]);
    });
  }
}

/// The largest exponent that a right-hand side may have without scaling.
template <class R>
inline constexpr int side_exponent = Limits<R>::max_exponent - 3;

/// Scales the rows whose elimination might leave the range. A row's factor depends on that row
/// alone, so every pass finds the same. Returns what `load` does, and syncs after.
template <concepts::Team Team, class T>
SHOAL_DEVICE unsigned scale_rows(const Team& team, const Tile<T>& tile) {
  using R = Real<T>;
  unsigned peak = 0;
  for_lanes(team, 0, tile.rows, [&](int i) {
    Extent<T> row;
    row.add(tile.lower(i));
    row.add(tile.diagonal(i));
    row.add(tile.upper(i));
    int shift = row.shift();
    for_steps(team, 0, tile.sides, [&](int c) {
      shift = smaller(shift, side_exponent<R> - exponent_of(abs_max(tile.side(c)[i])));
    });
    const R factor = power_of_two<R>(shift);
    const auto scale = [&](T& entry) {
      entry = entry * factor;
      return leading_bits(entry);
    };
    peak = larger(larger(peak, scale(tile.diagonal(i))),
                  larger(scale(tile.lower(i)), scale(tile.upper(i))));
    for_steps(team, 0, tile.sides, [&](int c) { scale(tile.side(c)[i]); });
  });
  team.sync();
  return peak;
}

/// Fills the tile and syncs. Returns the largest `leading_bits` of the coefficients that this lane
/// saw.
template <concepts::Team Team, class T>
SHOAL_DEVICE unsigned load(const Team& team, const Job& job, const Assignment& own,
                           const Tile<T>& tile) {
  const InputView<T> b(job.b, own.item);
  const auto down = [&](const Input& operand, int column = 0) {
    return InputView<T>(operand, own.item).down(tile.first + team.rank(), column, team.size());
  };
  // Two rounds of loads cover a part of the usual length.
  constexpr int gpu_depth = sizeof(T) == 16 ? 5 : 9;
  constexpr int depth = Team::kind == TeamKind::lane ? 1 : gpu_depth;
  unsigned peak = 0;
  unsigned least = UINT_MAX;  // of the rows' peaks
  unsigned side_peak = 0;
  const auto keep_row = [&](int i, const T(&row)[4]) {
    const T lower = i == -tile.first ? T{0} : row[0];
    const T upper = i == job.n - 1 - tile.first ? T{0} : row[2];
    tile.lower(i) = lower;
    tile.diagonal(i) = row[1];
    tile.upper(i) = upper;
    tile.side(0)[i] = row[3];
    const unsigned size =
        larger(leading_bits(row[1]), larger(leading_bits(lower), leading_bits(upper)));
    peak = larger(peak, size);
    least = smaller(least, size);
    side_peak = larger(side_peak, leading_bits(row[3]));
  };
  descend<depth, T>(team.rank(), tile.rows, team.size(), keep_row, down(job.dl), down(job.d),
                    down(job.du), down(job.b, own.first_side));
  share_sides(team, 1, tile.sides, b.by_rows(), [&](int c, int first, int step) {
    descend<4 * depth, T>(
        first, tile.rows, step,
        [&](int i, const T(&entry)[1]) {
          tile.side(c)[i] = entry[0];
          side_peak = larger(side_peak, leading_bits(entry[0]));
        },
        b.down(tile.first + first, own.first_side + c, step));
  });
  team.sync();
  const auto bits_of = [](int exponent) { return leading_bits(power_of_two<Real<T>>(exponent)); };
  constexpr int tame = unscaled_exponent<Real<T>>;
  const bool needs_scaling =
      peak > bits_of(tame) || least < bits_of(-tame) || side_peak > bits_of(side_exponent<Real<T>>);
  // The perturbation of a pivot is relative to the unscaled matrix.
  return team_any(team, needs_scaling && !job.perturb) ? scale_rows(team, tile) : peak;
}

/// Syncs, and writes the solutions of the first `rows`.
template <concepts::Team Team, class T>
SHOAL_DEVICE void store(const Team& team, const Job& job, const Assignment& own,
                        const Tile<T>& tile, int rows) {
  team.sync();
  const StridedView<T> x = matrix_of<T>(job.x, own.item);
  share_sides(team, 0, tile.sides, x.by_rows(), [&](int c, int first, int step) {
    std::int64_t offset = (tile.first + first) * x.row_stride + (own.first_side + c) * x.col_stride;
    pipelined<Team>(
        first, rows, step, [&](int i) { return tile.side(c)[i]; },
        [&](int, T value) {
          x.data[offset] = value;
          offset += step * x.row_stride;
        });
  });
}

}  // namespace shoal::tridiagonal_solve
