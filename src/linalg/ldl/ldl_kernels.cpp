// One launch factors a matrix, and another solves with the factors.
#include "linalg/direct/kernel.hpp"
#include "linalg/ldl/factor.hpp"
#include "linalg/ldl/packed.hpp"
#include "linalg/ldl/substitution.hpp"
#include "linalg/ldl/tasks.hpp"

namespace shoal::ldl {
namespace {

/// Gives every lane the largest part of an entry that the matrix stands for, to its `leading_bits`.
/// It clears the rest of the diagonal's tiles.
template <concepts::Team Team, class View>
SHOAL_DEVICE auto peak_of_triangle(const Team& team, const View& a, int n, Symmetry symmetry) {
  using T = typename View::Scalar;
  using Tile = typename View::Tile;
  unsigned peak = 0;
  for_lanes(team, 0, n, [&](int i) {
    const int last = View::tile_of(i);
    const Tile edge = a[i][last];
    a[i][last] = Tile::of([&](int u) {
      const int j = last * View::width + u;
      if (j == i) return symmetry.on_diagonal(edge[u]);
      return j < i ? edge[u] : T{0};
    });
    for_steps(LaneTeam{}, 0, last + 1, [&](int t) {
      const Tile tile = a[i][t];
      unrolled<View::width>([&](int u) { peak = larger(peak, leading_bits(tile[u])); });
    });
  });
  return with_leading_bits<Real<T>>(team_max(team, peak));
}

/// On one lane: multiplies D by `factor`.
template <class View, class R>
SHOAL_DEVICE void scale_blocks(const View& a, int n, const int* pivots, R factor) {
  bool is_second = false;
  for_steps(LaneTeam{}, 0, n, [&](int k) {
    a(k, k) = a(k, k) * factor;
    if (is_second) a(k, k - 1) = a(k, k - 1) * factor;
    is_second = pivots[k] < 0 && !is_second;
  });
}

/// Factors the loaded triangle, leaves the pivots in the indices and reports the info. Syncs the
/// crew after.
template <class Frame, class View>
SHOAL_DEVICE void factor_in_place(const Frame& frame, Symmetry symmetry, const View& matrix) {
  using T = typename Frame::T;
  using R = Real<T>;
  const auto& team = frame.team();
  const int n = frame.lines();
  int* const swaps = frame.indices();
  const R peak = peak_of_triangle(team, matrix, n, symmetry);
  const bool finite = is_finite(peak);
  const bool is_huge = frame.has_item() && !(peak <= power_of_two<R>(summable_exponent<R>));
  const T factor = finite ? T{power_of_two<R>(-headroom_exponent)} : not_a_number<T>();
  for_lanes(team, 0, is_huge ? n : 0, [&](int i) {
    for_steps(LaneTeam{}, 0, i + 1, [&](int j) { matrix(i, j) = matrix(i, j) * factor; });
    swaps[i] = i + 1;
  });
  team.sync();

  const int info = Elimination(matrix, n, symmetry, swaps, frame.template scalars<T>())
                       .run(team, frame.has_item() && finite, frame.job().warp_panel);
  if (is_huge && team.rank() == 0)
    scale_blocks(matrix, n, swaps, power_of_two<R>(headroom_exponent));
  frame.report(finite ? info : info_not_finite);
  frame.sync_crew();
}

/// The task in Storage::packed, whose rows are not evenly spaced as the frame's transfers need.
struct PackedTask {
  FactorTask task;

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const {
    using T = typename Frame::T;
    const auto& team = frame.team();
    const int n = frame.lines();
    const PackedRows<typename Frame::View> matrix{frame.matrix().near};
    const auto a = frame.given(task.a);
    const auto ld = frame.stored(task.ld);
    for_each_entry<4 * packet_size<T>>(
        team, n, n, a.by_rows(), [&](int i, int j) { return j <= i ? a(i, j) : T{0}; },
        [&](int i, int j, T entry) {
          if (j <= i) matrix(i, j) = entry;
        });
    team.sync();
    factor_in_place(frame, {task.hermitian}, matrix);
    for_each_entry<4>(
        team, frame.has_item() ? n : 0, n, ld.by_rows(),
        [&](int i, int j) { return j <= i ? matrix(i, j) : T{0}; },
        [&](int i, int j, T entry) { ld(i, j) = entry; });
    frame.store_vector(frame.indices(), task.pivots, n);
  }
};

}  // namespace

template <class Frame>
SHOAL_DEVICE void FactorTask::run(const Frame& frame) const {
  const int n = frame.lines();
  frame.load(a, n, direct::Part::to_diagonal);
  frame.finish_loading();
  factor_in_place(frame, {hermitian}, frame.matrix());
  frame.store(ld, n, n, direct::Part::to_diagonal);
  frame.store_vector(frame.indices(), pivots, n);
}

template <class Frame>
SHOAL_DEVICE void SolveTask::run(const Frame& frame) const {
  const int n = frame.lines();
  frame.load(ld, n, direct::Part::from_diagonal);
  frame.load_vector(frame.indices(), pivots, n);
  const Substitution factors(frame.matrix(), n, {hermitian}, frame.indices(),
                             frame.template scalars<typename Frame::T>());
  frame.for_each_chunk(
      b, 0, x, [&] { frame.report(factors.unpack(frame.team())); },
      [&](const auto& chunk, int /*first*/, int count) {
        frame.team().sync();
        factors.solve(frame.team(), chunk, count);
      });
}

/// As `direct::start`, but with no unrolled kernels: a step's width depends on the data. A solve
/// always has tiles.
template <Target Where, class T, class Task>
void start(const Job<Task>& work, Queue queue) {
  const auto launch_kernel = [&]<int Width, Memory Place>() {
    using Kernel = direct::Kernel<Task, direct::Lines<T, Width, Place>>;
    for_each_in_lockstep(Kernel{work.job, work.task}, work.items, work.shape, queue);
  };
  if (work.job.storage == Storage::entries) {
    if constexpr (std::is_same_v<Task, FactorTask>)
      launch_kernel.template operator()<1, Memory::on_chip>();
  } else if (work.job.storage == Storage::spilled || Where == Target::cpu) {
    launch_kernel.template operator()<tile_width, Memory::device>();
  } else if constexpr (Where == Target::gpu) {
    if constexpr (std::is_same_v<Task, FactorTask>) {
      using Packed = direct::Kernel<PackedTask, direct::Lines<T, tile_width, Memory::on_chip>>;
      if (work.job.storage == Storage::packed)
        return for_each_in_lockstep(Packed{work.job, {work.task}}, work.items, work.shape, queue);
    }
    launch_kernel.template operator()<tile_width, Memory::on_chip>();
  }
}

}  // namespace shoal::ldl

SHOAL_LAUNCH_BY_DTYPE(ldl::Job<ldl::FactorTask>);
SHOAL_LAUNCH_BY_DTYPE(ldl::Job<ldl::SolveTask>);
