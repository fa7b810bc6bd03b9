// For algorithms that are a sequence of *steps*, each a product or a pass over a matrix. *Workers*
// share out a step by tiles, and see that it is complete before the next begins. They are one team,
// or all the thread blocks that a matrix has.
//
// A step's `store` may return an unsigned. The step then gives every lane the largest of those.
#pragma once

#include "platform/signals.hpp"
#include "team/product.hpp"
#include "team/staging.hpp"

namespace shoal {

template <concepts::Team Team>
struct OneTeam {
  using Lanes = Team;

  Team team;
  bool tensor_cores = false;

  /// Calls `work(tile)`, which returns the lane's largest report if the step `Reports`.
  template <bool Reports, class Work>
  SHOAL_DEVICE unsigned step(int rows, int cols, const Work& work) const {
    const unsigned own = work(Region{0, 0, rows, cols});
    team.sync();
    return Reports ? team_max(team, own) : 0;
  }
};

/// What the blocks of one matrix share. It is zero before the launch.
struct Progress {
  Counter taken;
  Counter finished;
  Counter reports[14];  ///< one for each step that has any
};

/// Blocks take the tiles of all the steps in order, from one counter, and wait only for tiles that
/// others have taken. So they make progress however few of them run at once. A block that starts
/// late passes through the finished steps, so the algorithm may branch only on reports and inputs.
template <concepts::Team Team>
class ManyTeams {
 public:
  using Lanes = Team;

  Team team;
  bool tensor_cores;
  std::byte* on_chip;  ///< for team/staged_product.hpp

  /// With no `progress`, this team is the only one.
  SHOAL_DEVICE ManyTeams(const Team& lanes, bool has_tensor_cores, std::byte* memory,
                         Progress* progress, int tile_rows, int tile_cols)
      : team(lanes),
        tensor_cores(has_tensor_cores),
        on_chip(memory),
        progress_(progress),
        tile_rows_(tile_rows),
        tile_cols_(tile_cols) {
    take();
  }

  template <bool Reports, class Work>
  SHOAL_DEVICE unsigned step(int rows, int cols, const Work& work) {
    const int down = (rows + tile_rows_ - 1) / tile_rows_;
    const int tiles = down * ((cols + tile_cols_ - 1) / tile_cols_);
    unsigned report = 0;
    SHOAL_UNROLL(1)
    for (; ahead_ < tiles; take()) {
      const int row = static_cast<int>(ahead_) % down * tile_rows_;
      const int col = static_cast<int>(ahead_) / down * tile_cols_;
      const unsigned own =
          work(Region{row, col, smaller(rows - row, tile_rows_), smaller(cols - col, tile_cols_)});
      team.sync();
      if (Reports) report = larger(report, team_max(team, own));
      if (progress_ != nullptr && team.rank() == 0) {
        if (Reports) raise_to(progress_->reports[reported_], report);
        fence();
        increase(progress_->finished, 1);
      }
    }
    ahead_ -= tiles;
    before_ += tiles;
    if (progress_ == nullptr) return report;
    if (team.rank() == 0) {
      while (current(progress_->finished) < before_) rest();
      fence();
    }
    team.sync();
    return Reports ? static_cast<unsigned>(current(progress_->reports[reported_++])) : 0;
  }

 private:
  SHOAL_DEVICE void take() {
    if (progress_ == nullptr) {
      ++ahead_;
      return;
    }
    const Counter ticket = team.rank() == 0 ? increase(progress_->taken, 1) : 0;
    if constexpr (Team::kind == TeamKind::block) {
      ahead_ = static_cast<std::int64_t>(team.broadcast(ticket) - before_);
      team.sync();
    } else {
      ahead_ = static_cast<std::int64_t>(ticket - before_);
    }
  }

  Progress* progress_;
  int tile_rows_;
  int tile_cols_;
  int reported_ = 0;
  Counter before_ = 0;       // the tiles of the steps so far
  std::int64_t ahead_ = -1;  // the tile that this block has taken, counted from this step's first
};

/// A step that calls `work(tile, store)`, with a store that gathers the reports.
template <class Value, class Workers, class Store, class Work>
SHOAL_DEVICE unsigned reporting_step(Workers& workers, int rows, int cols, const Store& store,
                                     const Work& work) {
  constexpr bool reports = !std::is_void_v<decltype(store(0, 0, Value{}))>;
  return workers.template step<reports>(rows, cols, [&](const Region& tile) {
    unsigned largest = 0;  // NOLINT(misc-const-correctness): it changes if the store reports
    work(tile, [&](int i, int j, const Value& value) {
      if constexpr (reports) {
        largest = larger(largest, store(i, j, value));
      } else {
        store(i, j, value);
      }
    });
    return largest;
  });
}

/// The sizes of a product, none of which is zero.
struct ProductSizes {
  int rows;
  int cols;
  int depth;
};

/// The `start` of a product that adds to nothing.
template <class V>
struct Zeros {
  SHOAL_DEVICE V operator()(int /*i*/, int /*j*/) const { return V{0}; }
};

/// The `store` that assigns to a view.
template <class View>
SHOAL_DEVICE auto into(const View& view) {
  return [view](int i, int j, const typename View::Scalar& value) { view(i, j) = value; };
}

/// The conjugate transpose of an operand.
template <class Entry>
SHOAL_DEVICE auto adjoint_of(const Entry& entry) {
  return [entry](int i, int j) { return conj(entry(j, i)); };
}

/// A step that is a product: see `multiply_region`. By default `Shape` is the UsualLaneTile.
template <class V, class Shape = void, class Workers, class A, class B, class Store,
          class Start = Zeros<V>>
SHOAL_DEVICE unsigned multiply(Workers& workers, ProductSizes sizes, const A& a, const B& b,
                               const Store& store, const Start& start = {}) {
  using Own =
      std::conditional_t<std::is_void_v<Shape>, UsualLaneTile<V, typename Workers::Lanes>, Shape>;
  return reporting_step<V>(workers, sizes.rows, sizes.cols, store,
                           [&](const Region& tile, const auto& keep) {
                             multiply_region<V, Own>(workers.team, workers.tensor_cores, tile,
                                                     sizes.depth, a, b, start, keep);
                           });
}

/// A step that calls `store(i, j, load(i, j))` for each entry, with `Depth` loads in flight.
/// Neighbouring lanes take neighbours in a row if `by_rows`, else in a column.
template <int Depth = 2, class Workers, class Load, class Store>
SHOAL_DEVICE unsigned update(Workers& workers, int rows, int cols, bool by_rows, const Load& load,
                             const Store& store) {
  using Value = std::remove_cvref_t<decltype(load(0, 0))>;
  using Team = typename Workers::Lanes;
  const auto work = [&]([[maybe_unused]] const Region& region, const auto& keep) {
    if constexpr (constexpr int n = fixed_order<Team> + group_order<Team>; n > 0) {
      constexpr int lanes = fixed_lanes<Team>;
      const unsigned lane = workers.team.rank() & (lanes - 1);
      unrolled<n * n / lanes>([&](int turn) {
        const auto i = static_cast<int>(turn * lanes % n + lane % n);
        const auto j = static_cast<int>(turn * lanes / n + lane / n);
        if (i < rows && j < cols) keep(i, j, load(i, j));
      });
    } else {
      for_each_entry<Depth>(
          workers.team, region.rows, region.cols, by_rows,
          [&](int i, int j) { return load(region.row + i, region.col + j); },
          [&](int i, int j, const Value& value) { keep(region.row + i, region.col + j, value); });
    }
  };
  return reporting_step<Value>(workers, rows, cols, store, work);
}

/// A step that hands each entry of `source` to `store`. Gives every lane the largest
/// `leading_bits`.
template <class Workers, class Source, class Store>
SHOAL_DEVICE unsigned load_with_peak(Workers& workers, int rows, int cols, const Source& source,
                                     const Store& store) {
  return update<8>(workers, rows, cols, source.by_rows(), source, [&](int i, int j, auto value) {
    store(i, j, value);
    return leading_bits(value);
  });
}

/// Whether the number that has these `leading_bits` is finite.
template <class R>
SHOAL_DEVICE bool are_finite_bits(unsigned leading) {
  return leading <= leading_bits(Limits<R>::largest);
}

/// A step that sets every entry of a view.
template <class Workers, class View>
SHOAL_DEVICE void fill(Workers& workers, int rows, int cols, const View& view,
                       typename View::Scalar value) {
  update<1>(workers, rows, cols, view.by_rows(), [&](int, int) { return value; }, into(view));
}

}  // namespace shoal
