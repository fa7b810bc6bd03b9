// Left-looking Cholesky (potrf), a tile of columns at a time. The lines are rows.
#include "core/exponent.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/direct/kernel.hpp"
#include "platform/roots.hpp"

namespace shoal::cholesky {
namespace {

/// A factored square on the diagonal. Every lane works it out for itself, which spares a barrier
/// for each of its columns.
template <class T, int Width>
struct Corner {
  using R = Real<T>;
  using Tile = direct::Tile<T, Width>;

  direct::Square<T, Width> l;
  R inverses[Width];
  int failed = Width;  ///< the first pivot that is not positive and finite

  SHOAL_DEVICE explicit Corner(const direct::Square<T, Width>& a) : l(a) {
    constexpr int lift = Limits<R>::digits;  // twice this makes any subnormal number normal
    unrolled<Width>([&](int u) {
      l[u] = divided(l[u], u);
      R pivot = real(l[u][u]);
      unrolled<Width>([&](int v) {
        if (v < u) pivot -= abs_squared(l[u][v]);
        if (v > u) l[u][v] = T{0};
      });
      if (!(pivot > 0 && pivot <= Limits<R>::largest)) failed = smaller(failed, u);
      const R scale = pivot < Limits<R>::underflow_floor ? power_of_two<R>(lift) : R{1};
      inverses[u] = rsqrt_of_normal(pivot * scale * scale) * scale;
      const R root = pivot * inverses[u];
      l[u][u] = T{root + (pivot - root * root) * (inverses[u] / 2)};
    });
  }

  /// The first `count` entries of row / L^H.
  [[nodiscard]] SHOAL_DEVICE Tile divided(Tile row, int count = Width) const {
    unrolled<Width>([&](int u) {
      if (u >= count) return;
      unrolled<Width>([&](int v) {
        if (v < u) row[u] = multiply_add(-conj(l[u][v]), row[v], row[u]);
      });
      row[u] = row[u] * inverses[u];
    });
    return row;
  }
};

/// Returns the 1-based pivot that failed, or 0. The caller syncs before and after.
template <class Team, class View>
SHOAL_DEVICE int factor_in_place(const Team& team, const View& a, int n) {
  using Tile = typename View::Tile;
  constexpr int width = View::width;
  int failed = n;
  for_steps(team, 0, View::tiles_in(n), [&](int t) {
    const int first = t * width;
    const direct::Band band(a, first, n);
    if (t > 0) {
      direct::for_lines(team, first, n, t, [&](const auto& share) {
        Tile* const own = a[share.line];
        Tile rest = Tile::zero();
        if (share.leads()) rest = own[t];
        rest = share.sum(add_products<true, true>(share, band, own, 0, t, rest));
        if (share.leads()) own[t] = rest;
      });
      team.sync();
    }
    typename View::Square l{};
    // Of a block, the first warp and those that have rows.
    if (team.rank() - within_warp(team).rank() < larger(n - first - width, 1)) {
      const Corner corner(band.get(t));
      if (corner.failed < width) failed = smaller(failed, first + corner.failed);
      for_lanes(team, first + width, n, [&](int i) { a[i][t] = corner.divided(a[i][t]); });
      l = corner.l;
    }
    team.sync();
    if (team.rank() == 0) band.set(t, l);
  });
  if (team.size() > within_warp(team).size()) failed = -team_max(team, -failed);
  return failed < n ? failed + 1 : 0;
}

}  // namespace

template <class Frame>
SHOAL_DEVICE void Task::run(const Frame& frame) const {
  const int n = frame.lines();
  const auto l = frame.matrix();
  frame.load(a, n, direct::Part::to_diagonal);
  frame.finish_loading();
  const int info = factor_in_place(frame.team(), l, n);
  frame.sync_crew();
  if (info != 0) {
    for_lanes(frame.team(), 0, n, [&](int i) {
      for_steps(frame.team(), 0, n, [&](int j) { l(i, j) = not_a_number<typename Frame::T>(); });
    });
  }
  frame.report(info);
  frame.sync_crew();
  frame.store(factor, n, n);
}

}  // namespace shoal::cholesky

template void shoal::direct::launch<shoal::this_target, shoal::cholesky::Task, shoal::ThisScalar>(
    const Job&, const cholesky::Task&, std::int64_t, const TeamShape&, Queue);
