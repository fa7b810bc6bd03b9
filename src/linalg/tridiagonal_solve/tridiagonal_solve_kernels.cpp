// The passes of job.hpp. A long system's factors are not stored, but recomputed.
#include "core/arena.hpp"
#include "linalg/tridiagonal_solve/elimination.hpp"
#include "linalg/tridiagonal_solve/parts.hpp"
#include "platform/kernel.hpp"

namespace shoal::tridiagonal_solve {
namespace {

template <concepts::Team Team, class V>
SHOAL_DEVICE V team_min(const Team& team, V value) {
  return team.reduce(value, [](V a, V b) { return smaller(a, b); });
}

/// One team for each chunk of each of the `pieces` of each system. The chunks of a piece are
/// neighbours, so that they find its diagonals in cache.
struct WorkItem {
  Assignment own;
  int piece;
};

SHOAL_DEVICE WorkItem work_item_of(const Job& job, std::int64_t index, int pieces) {
  const std::int64_t place = job.chunks == 1 ? index : index / job.chunks;
  const std::int64_t item = pieces == 1 ? place : place / pieces;
  return {{job, item, static_cast<int>(index - place * job.chunks)},
          static_cast<int>(place - item * pieces)};
}

/// In the workspace: the links of `count` stretches of `spacing` tiles, from the tile `first` on.
template <class T>
SHOAL_DEVICE Chain<T> stored_chain(const Job& job, const Assignment& own, int first, int count) {
  const int size = link_size(job.chunk);
  const auto end =
      static_cast<int>(smaller<std::int64_t>(first + std::int64_t{count} * job.spacing, job.tiles));
  return {reinterpret_cast<T*>(job.workspace + own.index * job.chunk_bytes) + first * size,
          job.spacing * size,
          (end - first - 1) / job.spacing + 1,
          (end - first) * size,
          first * job.tile_rows,
          job.spacing * job.tile_rows,
          own.sides};
}

/// For each stored link, the first unknown within it whose pivot was zero.
template <class T>
SHOAL_DEVICE int* stored_zeros(const Job& job, const Assignment& own) {
  const int entries = (job.tiles + 1) * link_size(job.chunk);
  return reinterpret_cast<int*>(stored_chain<T>(job, own, 0, 1).first + entries);
}

template <class T>
struct Whole {
  static constexpr int max_registers = 168;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const Assignment own = work_item_of(job, index, 1).own;
    const Tile<T> tile = tile_of<T>(job, own, 0, false, on_chip);
    bool in_parts = Team::kind != TeamKind::lane && job.part_rows > 0;
    SHOAL_UNROLL(1)
    for (;; in_parts = false) {
      const unsigned peak = load(team, job, own, tile);
      if (!in_parts || solve_in_parts(team, tile, peak)) break;
    }
    if (team.rank() == 0) own.report(job, in_parts ? info_ok : solve_serially(tile));
    store(team, job, own, tile, tile.rows);
  }

  /// Gives up on a matrix that is singular to working precision or not finite. The serial
  /// elimination then decides, as LAPACK would.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE bool solve_in_parts(const Team& team, const Tile<T>& tile,
                                                 unsigned peak) const {
    using R = Real<T>;
    constexpr R negligible = 32 * Limits<R>::epsilon;
    const Chain<T> chain = chain_of(job, tile);
    Pivots pivots;
    reduce_tile<true>(team, tile, chain, pivots);
    if (team.rank() == 0) solve_ends(chain, job.n, pivots);
    team.sync();
    const bool sound = with_leading_bits<R>(pivots.least) >
                       negligible * with_leading_bits<R>(team_max(team, peak));
    if (team_any(team, !sound)) return false;
    finish_tile(team, tile, chain);
    return true;
  }

  [[nodiscard]] SHOAL_DEVICE int solve_serially(const Tile<T>& tile) const {
    Elimination<T> elimination(job.perturb);
    elimination.eliminate(tile, true);
    for_steps(LaneTeam{}, 0, tile.sides, [&](int c) {
      elimination.substitute(tile, tile.rows, c, elimination.beyond(), T{0});
    });
    return elimination.info();
  }
};

/// Pass::serial. In the forward sweep a tile's link keeps its first row as the elimination left it;
/// in the back substitution, its first two unknowns.
template <class T>
struct Serial {
  static constexpr int max_registers = 168;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const Assignment own = work_item_of(job, index, 1).own;
    const Chain<T> saved = stored_chain<T>(job, own, 0, job.tiles);
    const int last = job.tiles - 1;
    Elimination<T> elimination(job.perturb);
    for_steps(team, 0, 2 * last + 1, [&](int step) {
      const int t = smaller(step, 2 * last - step);
      const Tile<T> tile = tile_of<T>(job, own, t, true, on_chip);
      const int solved = t == last ? tile.rows : tile.rows - 1;
      team.sync();
      load(team, job, own, tile);
      if (team.rank() == 0) {
        if (t > 0) carry(tile, 0, saved[t], [](T& entry, T& kept) { entry = kept; });
        elimination.eliminate(tile, t == last);
        if (step < last) {
          carry(tile, solved, saved[t + 1], [](T& entry, T& kept) { kept = entry; });
        } else {
          for_steps(team, 0, own.sides, [&](int c) {
            elimination.substitute(tile, solved, c,
                                   t == last ? elimination.beyond() : saved[t + 1].side(0, c),
                                   t == last ? T{0} : saved[t + 1].side(1, c));
            unrolled<2>([&](int i) { saved[t].side(i, c) = tile.side(c)[i]; });
          });
        }
      }
      if (step >= last) store(team, job, own, tile, solved);
    });
    if (team.rank() == 0) own.report(job, elimination.info());
  }

  template <class Move>
  static SHOAL_DEVICE void carry(const Tile<T>& tile, int row, const Link<T>& link,
                                 const Move& move) {
    move(tile.diagonal(row), link(0, 0));
    move(tile.upper(row), link(0, 1));
    for_steps(LaneTeam{}, 0, tile.sides, [&](int c) { move(tile.side(c)[row], link.side(0, c)); });
  }
};

/// Pass::finish if it `Solves`, else Pass::reduce.
template <class T, bool Solves>
struct Tiles {
  static constexpr int max_registers = 168;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const WorkItem work = work_item_of(job, index, job.tiles);
    const Tile<T> tile = tile_of<T>(job, work.own, work.piece, false, on_chip);
    const Chain<T> chain = chain_of(job, tile);
    const Chain<T> stored = stored_chain<T>(job, work.own, work.piece, 1);
    Pivots pivots;
    load(team, job, work.own, tile);
    reduce_tile<Solves>(team, tile, chain, pivots);
    if constexpr (Solves) {
      for_lanes(team, 0, 4 * tile.sides, [&](int k) {
        const int end = k % 2;
        chain[end * chain.count].side(k / 2 % 2, k / 4) = stored[end].side(k / 2 % 2, k / 4);
      });
      team.sync();
      finish_tile(team, tile, chain);
      store(team, job, work.own, tile, tile.rows);
    } else {
      for_lanes(team, 0, link_size(tile.sides), [&](int k) { stored.first[k] = chain.first[k]; });
      const int zero = team_min(team, pivots.first_zero);
      if (team.rank() == 0) stored_zeros<T>(job, work.own)[work.piece] = zero;
    }
  }
};

/// Pass::merge, Pass::top and Pass::resolve.
template <class T>
struct Runs {
  static constexpr int max_registers = 168;

  Job job;
  int runs;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte*) const {
    const WorkItem work = work_item_of(job, index, runs);
    const int first = work.piece * job.run * job.spacing;
    const Chain<T> chain = stored_chain<T>(job, work.own, first, job.run);
    if (job.pass != Pass::resolve) {
      int* zeros = stored_zeros<T>(job, work.own) + first;
      Pivots pivots;
      for_lanes(team, 0, chain.count, [&](int k) {
        pivots.first_zero = smaller(pivots.first_zero, zeros[std::int64_t{k} * job.spacing]);
      });
      merge_all<true>(team, chain, pivots);
      pivots.first_zero = team_min(team, pivots.first_zero);
      if (team.rank() == 0) *zeros = pivots.first_zero;
      if (job.pass == Pass::merge) return;
      if (team.rank() == 0) {
        solve_ends(chain, job.n, pivots);
        const bool fine = pivots.first_zero == Pivots::no_zero;
        work.own.report(job, fine ? info_ok : pivots.first_zero + 1);
      }
      team.sync();
    }
    resolve_all(team, chain);
  }
};

}  // namespace

template <Target Where, class T>
void start(const Job& job, Queue queue) {
  const std::int64_t teams = job.batch * job.chunks;
  if (job.pass == Pass::whole) {
    for_each_team<TeamKind::group>(Whole<T>{job}, teams, job.shape, queue);
  } else if (job.pass == Pass::serial) {
    for_each_team<TeamKind::group>(Serial<T>{job}, teams, job.shape, queue);
  } else if constexpr (Where == Target::gpu) {
    if (job.pass == Pass::reduce) {
      for_each_team<TeamKind::group>(Tiles<T, false>{job}, teams * job.tiles, job.shape, queue);
    } else if (job.pass == Pass::finish) {
      for_each_team<TeamKind::group>(Tiles<T, true>{job}, teams * job.tiles, job.shape, queue);
    } else {
      const int runs = divide_up(job.tiles, std::int64_t{job.spacing} * job.run);
      for_each_team<TeamKind::group>(Runs<T>{job, runs}, teams * runs, job.shape, queue);
    }
  }
}

}  // namespace shoal::tridiagonal_solve

SHOAL_LAUNCH_BY_DTYPE(tridiagonal_solve::Job);
