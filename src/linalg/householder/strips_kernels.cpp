// The steps of QR by strips, and the two launches of a product with Q.
#include "linalg/householder/strips_job.hpp"
#include "linalg/strips/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include "linalg/householder/step_panel.hpp"
#endif

namespace shoal::householder {

template <class T>
struct FactorStrip;
template <class T>
struct PostStep;
template <class T>
struct MultiplyStrip;

#ifndef SHOAL_TARGET_CPU
using strips::side;

/// A warp's first extra tile is the step's head.
template <class T, class Team>
class ByStrips {
 public:
  using Block = strips::Block<T, Team>;

  SHOAL_DEVICE explicit ByStrips(Block& block) : block_(block) {}

  SHOAL_DEVICE void fetch(int step) const {
    block_.stages.fetch(step, block_.strip.tiles_from(step), 1, block_.stages.head_slot());
  }

  SHOAL_DEVICE void make(int step) const {
    StepPanel<T, Team>(block_, step).factor();
    post(step, true);
  }

  /// For V in the strip's first half: makes and posts the step.
  SHOAL_DEVICE void take_reflectors(int step, bool adjoint) const {
    auto& strip = block_.strip;
    unrolled<Block::tiles>(
        [&](int t) { block_.stages[step][t].couple_of(strip.lane) = strip.couple(t); });
    sum_over_warps(strip.products(block_.stages[step], strip.tiles_from(step)));
    if (block_.team.rank() < side) {
      const int k = block_.team.rank();
      const bool exists = step * side + k < block_.job.scalars.rows;
      block_.weights(0)[k][k] = converted<Wide>(
          exists ? block_.job.scalars.template reader<T>(block_.item)(step * side + k, 0) : T{0});
    }
    post(step, adjoint);
  }

  /// larfb.
  SHOAL_DEVICE void apply(int step, bool own) const {
    strips::Tile<T>* const stage = block_.stages[step];
    auto& strip = block_.strip;
    const unsigned live = strip.tiles_from(step);
    const Fragment sums = strip.products(stage, live);
    const strips::Couple<T> triangle =
        (own ? block_.head(step) : stage[Block::tiles]).couple_of(strip.lane);
    Fragment weighted;
    unrolled<2>(
        [&](int e) { weighted.add_products(triangle.at[e], sums, e, [](double x) { return x; }); });
    sum_over_warps(weighted);
    strip.subtract(stage, live,
                   [&](int k, int j, int half) { return block_.weights(0)[k][j + half * side]; });
  }

  /// The tiles on the diagonal have been stored.
  SHOAL_DEVICE void store(int own, int last) const {
    const auto& strip = block_.strip;
    for_steps(block_.team, own, last, [&](int step) {
      strip.store(block_.job.to.template view<T>(block_.item), step * side,
                  static_cast<unsigned>(Warp::votes(strip.tile(strip.lane) != step)),
                  [&](int t) { return block_.stages[step][t].couple_of(strip.lane); });
    });
    block_.store_rest();
  }

 private:
  using Wide = shoal::Wide<T>;
  using Fragment = strips::Fragment<T>;
  static constexpr int sums = side * strips::width;

  /// Posts the stage with its head, which gets T for a product with Q's `adjoint` and else T^H
  /// (larft). The first warp has put V^H V above the weights' diagonal, and tau on it.
  SHOAL_DEVICE void post(int step, bool adjoint) const {
    const Warp warp;
    warp.sync();
    block_.stages.post(step, block_.strip.tiles_from(step));
    if (const int i = block_.team.rank(); i < side) {
      const auto& gram = block_.weights(0);
      Wide row[side] = {};
      unrolled<side>([&](int k) {
        Wide sum{i == k ? -1.0 : 0.0};
        unrolled<side>([&](int j) {
          if (j < k) sum = multiply_add(row[j], gram[j][k], sum);
        });
        row[k] = -(sum * gram[k][k]);
      });
      strips::Tile<T>& head = block_.head(step);
      unrolled<side>([&](int k) {
        const T entry = converted<T>(row[k]);
        (adjoint ? head(i, k) : head(k, i)) = adjoint ? entry : conj(entry);
      });
    }
    warp.sync();
    if (block_.warp == 0) block_.stages.post_head(step);
  }

  /// Leaves the total of the warps' fragments in the weights, and syncs.
  SHOAL_DEVICE void sum_over_warps(const Fragment& share) const {
    constexpr int lanes = strips::warp_lanes;
    const auto& strip = block_.strip;
    const int warps = block_.job.warps;
    Wide* const shares = reinterpret_cast<Wide*>(block_.spare()) + strip.lane;
    unrolled<4>([&](int e) { shares[block_.warp * sums + e * lanes] = share[e]; });
    block_.team.sync();
    SHOAL_UNROLL(1)
    for (int e = block_.warp; e < 4; e += warps) {
      Wide total{0};
      unrolled<strips::max_warps / 4>([&](int turn) {
        if (turn > 0 && 4 * turn >= warps) return;
        Wide four[4];
        unrolled<4>([&](int u) {
          four[u] = 4 * turn + u < warps ? shares[(4 * turn + u) * sums + e * lanes] : Wide{0};
        });
        const Wide sum = (four[0] + four[1]) + (four[2] + four[3]);
        total = turn == 0 ? sum : total + sum;
      });
      block_.weights(0)[Fragment::row(strip.lane, e)][Fragment::col(strip.lane, e)] = total;
    }
    block_.team.sync();
  }

  Block& block_;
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

template <class T>
struct PostStep {
  template <concepts::Team Team>
  static SHOAL_DEVICE void run(const Team& team, const ProductJob& job, int index,
                               std::byte* on_chip) {
    const int step = index % job.steps;
    const int rows = job.to.rows;
    const int count = job.scalars.rows;
    strips::Block<T, Team> block(team, job, {index / job.steps, 0}, on_chip);
    const auto packed = job.packed.reader<T>(block.item);
    block.strip.left = step * side;
    block.strip.template fill<1>(
        [&](int i, int j) {
          return packed(smaller(larger(i, j), rows - 1), smaller(j, count - 1));
        },
        [&](int i, int j, T entry) {
          return i > j && i < rows && j < count ? entry : T{static_cast<Real<T>>(i == j)};
        });
    ByStrips<T, Team>(block).take_reflectors(step, job.adjoint);
  }
};

/// The strips with the most to do start first.
template <class T>
struct MultiplyStrip {
  template <concepts::Team Team>
  static SHOAL_DEVICE void run(const Team& team, const ProductJob& job, int index,
                               std::byte* on_chip) {
    const strips::Turn turn = strips::Turn::of_ticket(job, index);
    strips::Block<T, Team> block(team, job, {turn.item, job.blocks - 1 - turn.index}, on_chip);
    const ByStrips<T, Team> method(block);
    const bool forms = job.from.rows == 0;
    // Later reflectors leave these columns of the identity as they are.
    const int steps = forms ? smaller(block.strip.left / side + 2, job.steps) : job.steps;
    const int direction = job.adjoint ? 1 : -1;
    int step = job.adjoint ? 0 : steps - 1;
    method.fetch(step);
    if (forms) {
      block.strip.fill([](int i, int j) { return T{static_cast<Real<T>>(i == j)}; },
                       [](int, int, T entry) { return entry; });
    } else {
      block.load();
    }
    for_steps(team, 0, steps, [&](int done) {
      if (done + 1 < steps) method.fetch(step + direction);
      block.stages.receive(step, done);
      method.apply(step, false);
      Warp().sync();
      step += direction;
    });
    block.store_rest();
  }
};
#endif

template <Target Where, class T>
void start(const FactorJob& job, Queue queue) {
  strips::for_blocks<FactorStrip<T>>(job, job.blocks, queue);
}

template <Target Where, class T>
void start(const ProductJob& job, Queue queue) {
  strips::for_blocks<PostStep<T>>(job, job.steps, queue);
  strips::for_blocks<MultiplyStrip<T>>(job, job.blocks, queue);
}

}  // namespace shoal::householder

SHOAL_LAUNCH_BY_DTYPE(householder::FactorJob);
SHOAL_LAUNCH_BY_DTYPE(householder::ProductJob);
