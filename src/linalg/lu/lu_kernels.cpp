// One launch factors a matrix or takes its factors as given, and then solves with them.
#include "linalg/direct/kernel.hpp"
#include "linalg/lu/by_rows.hpp"
#include "linalg/lu/diagonal.hpp"
#include "linalg/lu/factor.hpp"
#include "linalg/lu/in_registers.hpp"
#include "linalg/lu/substitution.hpp"
#include "team/equilibration.hpp"
#include "team/swaps.hpp"

namespace shoal::lu {
namespace {

/// A grid in registers takes no right-hand sides.
template <class Frame>
constexpr bool only_factors = Frame::has_registers && !Frame::tile.whole_rows;

/// Whether the first lines of `a` have an entry above 2^exponent or a nonzero one below
/// 2^-exponent, in this team or in another of its warp.
template <class Frame, class View>
SHOAL_DEVICE bool may_leave_range(const Frame& frame, const View& a, int lines, int exponent) {
  const auto& team = frame.team();
  const auto range = direct::range_of_lines(team, a, lines, frame.length());
  const bool in_warp = any_team(team, frame.has_item() && range.exceeds(exponent));
  if constexpr (std::remove_cvref_t<decltype(team)>::kind == TeamKind::lane) {
    return in_warp;
  } else {
    return any_team(team,
                    team.reduce_over_warps(int{in_warp}, [](int x, int y) { return x | y; }) != 0);
  }
}

template <class Frame>
using Exponent = LeastExponent<Real<typename Frame::T>>;

/// A row's shifts and the scale of its diagonal entry together take one real number of
/// `frame.scalars`, since any more would cost some orders a matrix on each multiprocessor. A
/// determinant alone needs only the sum of the shifts, and borrows the pivots' place until then.
template <class Frame>
SHOAL_DEVICE auto* shifts_of(const Frame& frame, const Task& task) {
  using Own = ShiftsOf<Exponent<Frame>>;
  static_assert(sizeof(Own) + sizeof(ShortScale) <= sizeof(Real<typename Frame::T>));
  if (task.x.data == nullptr && task.lu.data == nullptr)
    return reinterpret_cast<Own*>(frame.indices());
  return reinterpret_cast<Own*>(frame.template scalars<ShortScale>() + frame.lines());
}

/// Equilibrates the matrix if it needs that, and returns the exponent that restores its
/// determinant.
template <class Frame>
SHOAL_DEVICE int scale_matrix(const Frame& frame, const Task& task,
                              ScalingOf<Exponent<Frame>>& scaling) {
  const int n = frame.lines();
  constexpr int tame = unscaled_exponent<Real<typename Frame::T>>;
  if (!task.equilibrates || !may_leave_range(frame, frame.matrix(), n, tame)) return 0;
  equilibrate(frame.team(), frame.matrix(), n, shifts_of(frame, task));
  scaling.shifts = shifts_of(frame, task);
  const int exponent = scaling.of_determinant(frame.team());
  frame.team().sync();
  return exponent;
}

/// Scales a chunk of right-hand sides, or `restores` their solutions. Syncs before and after.
template <class Frame, class View>
SHOAL_DEVICE void scale_sides(const Frame& frame, const Task& task,
                              const ScalingOf<Exponent<Frame>>& scaling, const View& chunk,
                              int first, int count, bool restores) {
  using T = typename Frame::T;
  frame.team().sync();
  SHOAL_UNROLL(1)
  for (int line = frame.team().rank(); line < count && frame.has_item();
       line += frame.team().size()) {
    const int shift = scaling.of_side([&](int i) {
      if (task.b.data == nullptr) return T{static_cast<Real<T>>(i == first + line)};
      return InputView<T>(task.b, frame.item())(first + line, i);
    });
    for_steps(LaneTeam{}, 0, scaling.n, [&](int i) {
      T& entry = chunk(line, i);
      entry = restores ? scaling.restored(entry, i, shift) : scaling.scaled(entry, i, shift);
    });
  }
  frame.team().sync();
}

/// Factors the matrix if the task says so, and stores the factors, permutation, determinant and
/// `info`. Then readies the triangles for `substitute`. `exponent` is from `scale_matrix`.
template <class Frame>
SHOAL_DEVICE void prepare(const Frame& frame, const Task& task, int exponent) {
  using T = typename Frame::T;
  const auto& team = frame.team();
  using Team = std::remove_cvref_t<decltype(team)>;
  const auto a = frame.matrix();
  const int rows = frame.lines();
  const int steps = smaller(rows, frame.length());
  const auto diagonal = [&](int i) { return a(i, i); };
  const auto renumber = [&](int change) {
    frame.sync_crew();
    for_lanes(team, 0, steps,
              [&](int j) { frame.indices()[j] = renumbered(frame.indices()[j], change); });
    frame.sync_crew();
  };
  if (task.factors) {
    if constexpr (Frame::tile.whole_rows) {
      WholeRows<Frame::tile, Team, typename Frame::View>(team, a, rows, frame.indices()).factor();
    } else if constexpr (Frame::has_registers) {
      factor_in_registers(frame.registers(), a, rows, frame.indices(), frame.relays());
    } else {
      factor(team, a, rows, frame.length(), frame.indices(), frame.job().warp_panel);
    }
    if (task.from_one) renumber(1);
    frame.sync_crew();
    frame.store(task.lu, rows, frame.length());
    frame.store_vector(frame.indices(), task.pivots, steps);
  }
  if (task.from_one) renumber(-1);
  const auto pivot = [&](int j) { return frame.indices()[j]; };
  if (task.permutation.data != nullptr && frame.has_item()) {
    for_lanes(team, 0, rows, [&](int i) {
      matrix_of<int>(task.permutation, frame.item())(i, 0) =
          place_before_swaps<Team, 1>(i, smaller(i + 1, steps), pivot);
    });
  }
  if (task.det.data != nullptr) {
    const auto product = determinant_of<1>(within_warp(team), rows, diagonal, pivot, exponent);
    if (frame.has_item() && team.rank() == 0)
      store_determinant(product, task.det, task.log_abs, frame.item());
  }
  const bool divides = task.lower == Diagonal::stored || task.upper == Diagonal::stored;
  if (frame.job().info != nullptr) frame.report(first_zero(team, divides ? steps : 0, diagonal));
  if (only_factors<Frame> || task.x.data == nullptr) return;

  frame.sync_crew();
  if (is_complex_v<T> && task.conjugates) {
    conjugate_lines(team, a, rows, rows);
    team.sync();
  }
  if (task.mirrors) {
    for_lanes(team, 0, rows, [&](int i) {
      pipelined<Team>(
          0, i, 1, [&](int j) { return a(i, j); }, [&](int j, T entry) { a(j, i) = conj(entry); });
    });
  }
  if (divides) invert_diagonal(team, a, rows, frame.template scalars<ShortScale>());
  team.sync();
}

/// Forward or back substitution on a chunk of right-hand sides. Row swaps come before the forward
/// one, or after the backward one.
template <bool Backward, class Frame, class View>
SHOAL_DEVICE void substitute(const Frame& frame, const Task& task, const View& chunk, int count) {
  const Diagonal diagonal = Backward ? task.upper : task.lower;
  if (diagonal == Diagonal::absent) return;
  const auto& team = frame.team();
  const auto lanes = within_warp(team);
  const int n = frame.lines();
  const int tiles = View::tiles_in(n);
  const bool by_columns = lanes.size() > 1 && count * lanes.size() <= team.size();
  // If the right-hand sides fill a warp, more than two lanes for each only add shared memory
  // traffic.
  int shared_tiles = count >= lanes.size() ? smaller(tiles, 4) : tiles;
  if (by_columns) shared_tiles = 2 * lanes.size();
  const Triangle<View> triangle{frame.matrix(), n, frame.template scalars<ShortScale>(), diagonal};
  const bool swaps = task.swaps == (Backward ? Swaps::after : Swaps::before);
  direct::for_lines(team, 0, count, shared_tiles, [&](const auto& group) {
    if (swaps && !Backward) swap_entries(group, frame.indices(), n, false, &chunk(group.line, 0));
    if (by_columns && group.spacing == 1) {
      substitute_by_columns<Backward>(lanes, triangle, chunk[group.line]);
    } else {
      substitute_by_rows<Backward>(group, triangle, chunk[group.line]);
    }
    if (swaps && Backward) swap_entries(group, frame.indices(), n, true, &chunk(group.line, 0));
  });
}

}  // namespace

template <class Frame>
SHOAL_DEVICE void Task::run(const Frame& frame) const {
  const int n = frame.lines();
  frame.load(a, n, part);
  if (given_pivots.data != nullptr) frame.load_vector(frame.indices(), given_pivots, n);
  ScalingOf<Exponent<Frame>> scaling{nullptr, n};
  const auto factor = [&] { prepare(frame, *this, scale_matrix(frame, *this, scaling)); };
  if constexpr (only_factors<Frame>) {
    frame.finish_loading();
    factor();
  } else {
    frame.for_each_chunk(b, 0, x, factor, [&](const auto& chunk, int first, int count) {
      constexpr int limit = summable_exponent<Real<typename Frame::T>>;
      const bool scales = any_team(frame.team(), scaling.shifts != nullptr) ||
                          (b.data != nullptr && may_leave_range(frame, chunk, count, limit));
      if (scales) scale_sides(frame, *this, scaling, chunk, first, count, false);
      frame.team().sync();
      substitute<false>(frame, *this, chunk, count);
      substitute<true>(frame, *this, chunk, count);
      if (scales) scale_sides(frame, *this, scaling, chunk, first, count, true);
    });
  }
  if (!equilibrates || lu.data == nullptr || !frame.reports()) return;
  frame.sync_crew();  // outside the branch, which the single lanes of a crew take one by one
  if (scaling.shifts != nullptr) {
    unscale_factors(frame.team(), frame.stored(lu), frame.has_item() ? n : 0,
                    shifts_of(frame, *this), [&](int k) { return frame.indices()[k]; });
  }
}

}  // namespace shoal::lu

SHOAL_LAUNCH_BY_DTYPE(direct::TaskJob<lu::Task>);
