// A tile in parts, each of which one lane reduces to a link by rotations. Together with the merges
// this is a QR of the matrix with its columns reordered, so a part that is singular does no harm.
#pragma once

#include "linalg/tridiagonal_solve/chain.hpp"
#include "linalg/tridiagonal_solve/tile.hpp"

namespace shoal::tridiagonal_solve {

/// The links of a tile's parts, which follow it on chip.
template <class T>
SHOAL_DEVICE Chain<T> chain_of(const Job& job, const Tile<T>& tile) {
  const int parts = (tile.rows - 2) / job.part_rows + 1;
  const int stride = link_size(job.chunk);
  return {tile.side(job.chunk), stride,        parts,     parts * stride,
          tile.first,           job.part_rows, tile.sides};
}

template <class T>
SHOAL_DEVICE int end_of_part(const Tile<T>& tile, const Chain<T>& chain, int part) {
  return part + 1 == chain.count ? tile.rows : (part + 1) * chain.link_rows;
}

/// If the pass `Solves`, the row of R for unknown i, divided by its pivot, takes the place of row
/// i - 1: `lower` and `spare` have the coefficients of the pair at the start, the others those of
/// the next two unknowns.
template <bool Solves, int Sides, class T>
SHOAL_DEVICE void reduce_part(const Tile<T>& tile, const Chain<T>& chain, int part,
                              Pivots& pivots) {
  const int begin = part * chain.link_rows;
  const int end = end_of_part(tile, chain, part);
  // The two rows in hand, in the pair at the start and in unknowns i and i + 1.
  T top[] = {tile.lower(begin), tile.diagonal(begin), tile.upper(begin), T{0}};
  T middle[] = {T{0}, tile.lower(begin + 1), tile.diagonal(begin + 1), tile.upper(begin + 1)};
  T held[Sides][2] = {};
  const auto each_side = [&](const auto& body) {
    unrolled<Sides>([&](int c) {
      if (c == 0 || c < tile.sides) body(c);
    });
  };
  each_side([&](int c) { unrolled<2>([&](int k) { held[c][k] = tile.side(c)[begin + k]; }); });
  SHOAL_UNROLL(2)
  for (int i = begin + 1; i + 1 < end; ++i) {
    T bottom[] = {T{0}, T{0}, tile.diagonal(i + 1), tile.upper(i + 1)};
    T given[Sides] = {};
    each_side([&](int c) { given[c] = tile.side(c)[i + 1]; });
    const ScaledRotations<T, 3> turns({top[2], middle[2], tile.lower(i + 1)});
    pivots.note(turns, tile.first + i);
    unrolled<2>([&](int j) {
      turns.template turn<1>(top[j], middle[j]);
      turns.template turn_top<2>(top[j], bottom[j]);
    });
    T near;
    T far;
    turns.template turn_bottom<1>(near, middle[3]);
    turns.template turn<2>(near, bottom[2]);
    turns.template turn_bottom<2>(far, bottom[3]);
    if constexpr (Solves) {
      tile.lower(i - 1) = turns.divided(top[0]);
      tile.spare(i - 1) = turns.divided(top[1]);
      tile.diagonal(i - 1) = turns.divided(near);
      tile.upper(i - 1) = turns.divided(far);
    }
    each_side([&](int c) {
      turns.template turn<1>(held[c][0], held[c][1]);
      turns.template turn<2>(held[c][0], given[c]);
      if constexpr (Solves) tile.side(c)[i - 1] = turns.divided(held[c][0]);
      held[c][0] = held[c][1];
      held[c][1] = given[c];
    });
    top[0] = middle[0];
    top[1] = middle[1];
    top[2] = middle[3];
    unrolled<4>([&](int j) { middle[j] = bottom[j]; });
  }

  const Link<T> link = chain[part];
  unrolled<4>([&](int j) {
    link(0, j) = top[j];
    link(1, j) = middle[j];
  });
  each_side([&](int c) { unrolled<2>([&](int k) { link.side(k, c) = held[c][k]; }); });
}

/// Reduces a loaded tile to the first link of its chain, and syncs. Each lane notes its own
/// `pivots`.
template <bool Solves, concepts::Team Team, class T>
SHOAL_DEVICE void reduce_tile(const Team& team, const Tile<T>& tile, const Chain<T>& chain,
                              Pivots& pivots) {
  for_lanes(team, 0, chain.count, [&](int part) {
    if (tile.sides == 1) return reduce_part<Solves, 1>(tile, chain, part, pivots);
    reduce_part<Solves, most_sides(sizeof(T))>(tile, chain, part, pivots);
  });
  team.sync();
  merge_all<Solves>(team, chain, pivots);
}

/// Back substitution: from the pairs at the ends of a reduced tile, overwrites its right-hand sides
/// with the solution. The caller syncs before and after.
template <concepts::Team Team, class T>
SHOAL_DEVICE void finish_tile(const Team& team, const Tile<T>& tile, const Chain<T>& chain) {
  resolve_all(team, chain);
  for_lanes(team, 0, chain.count, [&](int part) {
    const int begin = part * chain.link_rows;
    const int end = end_of_part(tile, chain, part);
    for_steps(team, 0, tile.sides, [&](int c) {
      T* side = tile.side(c);
      const T before = chain[part].side(0, c);
      const T first = chain[part].side(1, c);
      T next = chain[part + 1].side(0, c);
      T after = chain[part + 1].side(1, c);
      SHOAL_UNROLL(3)
      for (int i = end - 3; i >= begin; --i) {
        T x = multiply_add(-tile.lower(i), before, side[i]);
        x = multiply_add(-tile.upper(i), after, multiply_add(-tile.spare(i), first, x));
        side[i + 2] = after = next;
        next = multiply_add(-tile.diagonal(i), next, x);
      }
      side[begin + 1] = next;
      side[begin] = first;
    });
  });
}

}  // namespace shoal::tridiagonal_solve
