// The steps of LU by strips, and the launch that then puts the rows of L in their places.
#include "linalg/lu/strips_job.hpp"
#include "linalg/strips/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include "linalg/pipeline/elimination.hpp"
#include "linalg/strips/block.hpp"
#endif

namespace shoal::lu {

template <class T>
struct FactorStrip;

#ifndef SHOAL_TARGET_CPU
using strips::side;

/// A step's head has the multipliers of its pivot rows. Rows that have been pivots are still
/// updated, and never read.
template <class T, class Team>
class ByStrips {
 public:
  using Block = strips::Block<T, Team>;

  SHOAL_DEVICE explicit ByStrips(Block& block) : block_(block), live_(block.strip.tiles_from(0)) {}

  SHOAL_DEVICE void fetch(int step) const {
    block_.stages.fetch(step, live_, block_.warp == 0 ? 1 : 0, block_.stages.head_slot());
  }

  SHOAL_DEVICE void make(int step) const {
    const strips::Job& job = block_.job;
    const int first = step * side;
    strips::Tile<T>& tile = block_.stages[step][own_tile()];
    pipeline::Elimination<T, rows, Team> steps(block_.team, 0, block_.spare());
    steps.chunk.fill([&](int r, int v) { return tile(top() + r, v); });
    unrolled<rows>([&](int r) {
      const int i = block_.strip.tile(own_tile()) * side + top() + r;
      if (i < job.to.rows)
        steps.places().at[r] =
            step > 0 ? block_.stages[step - 1][own_tile()].indices()[top() + r] : i;
    });
    int own_pivot = 0;
    for_steps(block_.team, first, smaller(first + side, block_.strip.end), [&](int k) {
      steps.make(k, [&](int pivot, const auto& column) {
        unrolled<rows>([&](int r) { tile(top() + r, k - first) = column.at[r]; });
        if (block_.team.rank() == k - first) own_pivot = pivot;
      });
    });
    unrolled<rows>([&](int r) {
      const int place = steps.places().at[r];
      tile.indices()[top() + r] = place;
      if (place >> 3 != step) return;
      T row[side - 1];
      unrolled<side - 1>([&](int v) { row[v] = tile(top() + r, v); });
      Wide* const multipliers = triangle(step) + packed(place - first);
      unrolled<side - 1>([&](int v) {
        if (v < place - first) multipliers[v] = converted<Wide>(row[v]);
      });
    });
    block_.team.sync();
    block_.stages.post(step, live_);
    if (block_.warp == 0) block_.stages.post_head(step);
    if (block_.team.rank() < smaller(+side, job.scalars.rows - first))
      job.scalars.view<std::int32_t>(block_.item)(first + block_.team.rank(), 0) = own_pivot;
  }

  /// Solves for the step's rows of U, stores them, and updates the others.
  SHOAL_DEVICE void apply(int step, bool /*own*/) const {
    const Team& team = block_.team;
    auto& u = block_.weights(step);
    gather_pivot_rows(step);
    team.sync();
    Wide x[side];
    if (team.rank() < strips::width) {
      const auto* const l = static_cast<const Wide*>(__builtin_assume_aligned(triangle(step), 16));
      unrolled<side>([&](int i) {
        x[i] = u[i][team.rank()];
        unrolled<side>([&](int k) {
          if (k < i) x[i] = multiply_add(-l[packed(i) + k], x[k], x[i]);
        });
      });
      unrolled<side>([&](int k) { u[k][team.rank()] = x[k]; });
    }
    team.sync();
    block_.strip.subtract(block_.stages[step], live_,
                          [&](int k, int j, int half) { return u[k][j + half * side]; });
    // The first warp has had its turn.
    SHOAL_UNROLL(1)
    for (int part = block_.job.warps - 1 - block_.warp; part < side / 2; part += block_.job.warps) {
      const int k = 2 * part + (block_.strip.lane >> 4);
      const int j = block_.strip.lane & 15;
      const T entry = converted<T>(u[k][j]);
      if (step * side + k < block_.job.to.rows && block_.strip.left + j < block_.strip.end)
        block_.job.to.template view<T>(block_.item)(step * side + k, block_.strip.left + j) = entry;
    }
  }

  /// U has been stored, and L waits for its rows' last places.
  static SHOAL_DEVICE void store(int /*own*/, int /*last*/) {}

 private:
  using Wide = shoal::Wide<T>;
  static constexpr int rows = Block::tiles * side / strips::warp_lanes;  // that a lane factors

  /// Where the lane's whole rows are.
  [[nodiscard]] SHOAL_DEVICE int own_tile() const { return block_.strip.lane * rows >> 3; }
  [[nodiscard]] SHOAL_DEVICE int top() const { return block_.strip.lane * rows & (side - 1); }

  /// The multipliers are packed by rows, in double precision.
  static SHOAL_DEVICE int packed(int row) { return row * (row - 1) / 2; }
  [[nodiscard]] SHOAL_DEVICE Wide* triangle(int step) const {
    return reinterpret_cast<Wide*>(&block_.head(step));
  }

  SHOAL_DEVICE void gather_pivot_rows(int step) const {
    using Places = strips::Couple<std::int32_t>;
    const auto& strip = block_.strip;
    strips::Tile<T>* const stage = block_.stages[step];
    const auto places_in = [&](int t) {
      return reinterpret_cast<Places*>(stage[t].indices())[strip.lane & 3];
    };
    // Four lanes look through each tile.
    const Places seen = places_in(strip.lane >> 2 & (Block::tiles - 1));
    const bool has_pivot = seen.at[0] >> 3 == step || seen.at[1] >> 3 == step;
    const auto found = Warp::votes((live_ >> (strip.lane >> 2) & 1) != 0 && has_pivot);
    auto& u = block_.weights(step);
    strip.for_live_groups(found, 4, [&](int first) {
      constexpr int group = strips::Strip<T>::group;
      Places places[group];
      unrolled<group>([&](int t) { places[t] = places_in(first + t); });
      unrolled<2 * group>([&](int both) {
        const int t = first + both / 2;
        const int place = places[both / 2].at[both % 2];
        if ((live_ >> t & 1) == 0 || place >> 3 != step) return;
        unrolled<2>([&](int half) {
          u[place - step * side][(strip.lane >> 2) + half * side] =
              strip.own[t][2 * half + both % 2];
        });
      });
    });
  }

  Block& block_;
  unsigned live_;
};

template <class T>
struct FactorStrip {
  template <concepts::Team Team>
  static SHOAL_DEVICE void run(const Team& team, const strips::Job& job, int /*index*/,
                               std::byte* on_chip) {
    strips::Block<T, Team> block(team, job, strips::Turn::take(team, job), on_chip);
    block.template factor<ByStrips<T, Team>>();
  }
};

/// A warp takes a tile's rows through a few steps, and copies what lies in L or in a step's
/// diagonal block.
template <class T>
struct PlaceRows {
  static constexpr int max_registers = 64;
  static constexpr int steps = 8;
  static constexpr int tiles = strips::Strip<T>::tiles;

  strips::Job job;

  [[nodiscard]] SHOAL_INLINE int parts() const {
    return job.warps * tiles * ((job.steps - 1) / steps + 1);
  }

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* /*on_chip*/) const {
    const std::int64_t item = index / parts();
    const auto part = static_cast<int>(index - item * parts());
    const int slots = job.warps * tiles;
    const int slot = part % slots;
    const int first = part / slots * steps;
    if ((2 * (slot / tiles + slot % tiles / 2 * job.warps) + slot % 2) * side >= job.to.rows)
      return;
    const auto tile = [&](int step) -> strips::Tile<T>& {
      return reinterpret_cast<strips::Tile<T>*>(
          job.mail.view<T>(item).data)[step * (slots + 1) + slot];
    };
    const int v = team.rank() % side;
    const auto row = [&](int half) { return team.rank() / side + half * side / 2; };
    T entries[2][steps];
    unrolled<2 * steps>([&](int both) {
      entries[both % 2][both / 2] =
          tile(smaller(first + both / 2, job.steps - 1))(row(both % 2), v);
    });
    unrolled<2>([&](int half) {
      const int place = tile(job.steps - 1).indices()[row(half)];
      const int end = smaller(((place >> 3) + 1) * side, job.to.cols);
      const StridedView<T> to = job.to.view<T>(item);
      T* at = &to(larger(place, 0), first * side + v);
      unrolled<steps>([&](int s) {
        forget(at);
        if ((first + s) * side + v < end) *at = entries[half][s];
        at += side * to.col_stride;
      });
    });
  }
};
#endif

template <Target Where, class T>
void start(const StripsJob& job, Queue queue) {
  strips::for_blocks<FactorStrip<T>>(job, job.blocks, queue);
#ifndef SHOAL_TARGET_CPU
  const PlaceRows<T> placing{job};
  for_each_team<TeamKind::group>(placing, std::int64_t{job.batch} * placing.parts(),
                                 {TeamKind::group, strips::warp_lanes, 8}, queue);
#endif
}

}  // namespace shoal::lu

SHOAL_LAUNCH_BY_DTYPE(lu::StripsJob);
