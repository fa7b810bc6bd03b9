// One launch factors a matrix (geqrf) or takes its reflectors as given, applies Q to other columns
// (ormqr), and forms Q in the reflectors' place (orgqr).
#include "linalg/direct/kernel.hpp"
#include "linalg/qr/factor.hpp"
#include "linalg/qr/in_registers.hpp"
#include "linalg/qr/pivoted.hpp"
#include "linalg/qr/task.hpp"

namespace shoal::qr {
namespace {

template <class Frame>
SHOAL_DEVICE auto panel_at(const Frame& frame, const Task& task, int t) {
  using T = typename Frame::T;
  const int count = Frame::order > 0 && task.factors ? Frame::order : task.reflectors;
  return BlockReflector(within_warp(frame.team(), frame.job().warp_panel), frame.matrix(),
                        frame.template scalars<T>(), t, count, frame.length());
}

/// Multiplies a `part` of the first `count` lines by 2 to the `exponent`. Syncs before and after.
template <class Frame, class View>
SHOAL_DEVICE void scale_lines(const Frame& frame, const View& a, int count, int exponent,
                              direct::Part part = direct::Part::all) {
  if (!any_team(frame.team(), exponent != 0)) return;
  const auto factor = power_of_two<Real<typename Frame::T>>(exponent);
  frame.team().sync();
  for_lanes(frame.team(), 0, count, [&](int j) {
    const int end =
        part == direct::Part::to_diagonal ? smaller(j + 1, frame.length()) : frame.length();
    for_steps(LaneTeam{}, part == direct::Part::from_diagonal ? j : 0, end,
              [&](int i) { a(j, i) = a(j, i) * factor; });
  });
  frame.team().sync();
}

/// Scales the first `count` lines down if they need headroom. Returns the exponent that undoes it.
template <class Frame, class View>
SHOAL_DEVICE int make_headroom(const Frame& frame, const View& a, int count) {
  const auto& team = frame.team();
  if (frame.job().has_headroom) return 0;
  const bool huge = direct::range_of_lines(team, a, count, frame.length()).needs_headroom();
  const int exponent = team_any(team, huge && frame.has_item()) ? headroom_exponent : 0;
  scale_lines(frame, a, count, -exponent);
  return exponent;
}

template <class Frame>
SHOAL_DEVICE void prepare(const Frame& frame, const Task& task) {
  using T = typename Frame::T;
  const auto& team = frame.team();
  const int rows = frame.length();
  const int cols = frame.lines();
  T* const tau = frame.template scalars<T>();
  frame.report(info_ok);
  if (is_complex_v<T> && task.conjugates) {
    conjugate_lines(team, frame.matrix(), task.reflectors, rows);
    for_lanes(team, 0, task.reflectors, [&](int j) { tau[j] = conj(tau[j]); });
    team.sync();
  }
  if (!task.factors) return;
  const int exponent = make_headroom(frame, frame.matrix(), cols);
  team.sync();
  if (task.pivots) {
    factor_pivoted(team, frame.matrix(), rows, cols, tau, frame.indices(),
                   task.pinned.data != nullptr, frame.job().warp_panel);
  } else {
    factor(team, frame.matrix(), rows, cols, tau, frame.job().warp_panel);
  }
  scale_lines(frame, frame.matrix(), cols, exponent, direct::Part::to_diagonal);
  frame.sync_crew();
  frame.store(task.r, cols, Frame::order > 0 ? rows : task.r_rows,
              task.packed ? direct::Part::all : direct::Part::to_diagonal);
  frame.store_vector(tau, task.tau, smaller(rows, cols));
  frame.store_vector(frame.indices(), task.order, cols);
  frame.sync_crew();
}

/// Forms Q in place (orgqr), from the last block reflector to the first, and stores it.
template <class Frame>
SHOAL_DEVICE void form_q(const Frame& frame, const Task& task) {
  constexpr int width = Frame::View::width;
  const auto& team = frame.team();
  const auto a = frame.matrix();
  const int cols = Frame::order > 0 ? Frame::order : task.q_cols;
  const int panels = a.tiles_in(task.reflectors);
  frame.set_unit_lines(a, panels * width, cols, 0);
  const int most = Frame::order > 0 ? Frame::order : panels;
  for_steps(team, 0, most, [&](int done) {
    const int t = most - 1 - done;
    if (t >= panels) return;
    team.sync();
    const BlockReflector panel = panel_at(frame, task, t);
    panel.apply(team, a, (t + 1) * width, cols, false);
    team.sync();
    panel.replace_by_product(team, a, cols);
  });
  frame.sync_crew();
  frame.store(task.q, cols, frame.length());
}

/// The task for a matrix in registers. These can transpose a square one for free, so its lines
/// are whatever is contiguous in the results.
template <bool Pivots>
struct RegisterTask : Task {
  template <class Frame>
  SHOAL_DEVICE void run(
      const Frame& frame) const {  // NOLINT(bugprone-derived-method-shadowing-base-method)
    using T = typename Frame::T;
    const int n = frame.lines();
    constexpr bool is_tall = Frame::tile.below > 0;
    const bool by_rows = !is_tall && factors && r.row_stride == 1;
    const auto lines_of = [&](const auto& operand) {
      return by_rows ? transposed(operand) : operand;
    };
    const auto lines = frame.matrix();
    const int down = by_rows ? lines.stride : 1;
    const int across = by_rows ? 1 : lines.stride;
    const auto entry = [&](int i, int j) -> T& { return lines.near[i * down + j * across]; };
    T* const scalars = frame.template scalars<T>();
    auto m = frame.registers();

    frame.load(lines_of(a), reflectors);
    if (!Pivots && !factors) frame.load_vector(scalars, given_tau, reflectors);
    if constexpr (is_tall) {
      const int end = n + Frame::tile.below * m.rows.lanes;
      for_lanes(frame.team(), lines.tiles_in(frame.length()) * lines.width, end,
                [&](int i) { for_steps(LaneTeam{}, 0, n, [&](int j) { entry(i, j) = T{0}; }); });
    }
    frame.finish_loading();
    frame.report(info_ok);
    if (Pivots || factors) {
      const int exponent = make_headroom(frame, lines, n);
      factor_in_registers<Pivots>(m, entry, n, scalars, frame.indices(), frame.relays());
      frame.sync_crew();
      const auto triangle = by_rows ? direct::Part::from_diagonal : direct::Part::to_diagonal;
      scale_lines(frame, lines, n, exponent, triangle);
      frame.store(lines_of(r), n, r_rows, packed ? direct::Part::all : triangle);
      frame.store_vector(scalars, tau, n);
      if (Pivots) frame.store_vector(frame.indices(), order, n);
    }
    if (q_cols == 0) return;
    accumulate_reflectors(m, entry, reflectors, scalars);
    frame.sync_crew();
    m.store(entry);
    frame.sync_crew();
    frame.store(lines_of(q), n, frame.length());
  }
};

}  // namespace

// Two kernels, since a GPU is slow to fetch the far end of a long one.
template <RegisterTile Tile, class Launch>
void Task::choose_variant(const Launch& launch) const {
  if constexpr (Tile.below == 0) {
    if (pivots) return launch(RegisterTask<true>{*this});
  }
  launch(RegisterTask<false>{*this});
}

template <class Frame>
SHOAL_DEVICE void Task::run(const Frame& frame) const {
  using T = typename Frame::T;
  frame.load(a, factors || Frame::order > 0 ? frame.lines() : reflectors);
  if (!factors) frame.load_vector(frame.template scalars<T>(), given_tau, reflectors);
  if (pinned.data != nullptr) frame.load_vector(frame.indices(), pinned, frame.lines());
  const auto apply_q = [&](const auto& chunk, int /*first*/, int count) {
    const int panels = Frame::order > 0 ? Frame::order : chunk.tiles_in(reflectors);
    const int exponent = c.data == nullptr ? 0 : make_headroom(frame, chunk, count);
    frame.team().sync();
    for_steps(frame.team(), 0, panels, [&](int done) {
      panel_at(frame, *this, adjoint ? done : panels - 1 - done)
          .apply(frame.team(), chunk, 0, count, adjoint);
      frame.team().sync();
    });
    scale_lines(frame, chunk, count, exponent);
  };
  frame.for_each_chunk(c, reflectors, product, [&] { prepare(frame, *this); }, apply_q);
  if (q_cols > 0 && frame.reports()) form_q(frame, *this);
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(direct::TaskJob<qr::Task>);
