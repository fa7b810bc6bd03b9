// One launch factors a matrix by QR, solves with it, and certifies its rank. The few matrices that
// need more are loaded again, for an svd or for refinement.
#include "linalg/least_squares/by_qr/certificate.hpp"
#include "linalg/least_squares/by_qr/jacobi.hpp"
#include "linalg/least_squares/by_qr/segment.hpp"
#include "linalg/least_squares/by_qr/side.hpp"
#include "linalg/qr/block_reflector.hpp"
#include "platform/kernel.hpp"

namespace shoal::least_squares {
namespace {

/// What a matrix needs next. The teams of a warp go through these together, in this order.
enum class Pass : std::uint8_t { plain, by_svd, refined, none };

template <class T, concepts::Team Team, concepts::Team Lanes>
class Solver {
 public:
  using R = Real<T>;
  using View = typename Segment<T, Team, Lanes>::View;

  SHOAL_DEVICE Solver(const QrJob& job, const Team& team, const Crew<Lanes>& crew)
      : job_(job), team_(team), own_(job, team, crew) {}

  SHOAL_DEVICE void run() {
    Pass next = own_.has_item() ? Pass::plain : Pass::none;
    for_steps(LaneTeam{}, 0, 3, [&](int step) {
      const auto pass = static_cast<Pass>(step);
      const bool active = next == pass;
      if (!any_team(team_, active)) return;
      const bool skips_qr = pass == Pass::by_svd && job_.wide;
      own_.load(pass == Pass::by_svd, skips_qr);
      if (!skips_qr) factor();
      const Pass later = finish(pass, active);
      if (active) next = later;
    });
  }

 private:
  [[nodiscard]] SHOAL_DEVICE T* tau() const { return own_.template array<T>(job_.layout.tau); }
  [[nodiscard]] SHOAL_DEVICE R* weights() const {
    return own_.template array<R>(job_.layout.weights);
  }
  [[nodiscard]] SHOAL_DEVICE T* spare(int line) const {
    const int before = (line - job_.lines) * job_.layout.spare_stride;
    return own_.template array<T>(job_.layout.spare) + before;
  }

  /// Householder QR, whose reflectors also act on the right-hand sides of a tall problem. Leaves
  /// the reciprocals of R's diagonal in the weights, and syncs.
  SHOAL_DEVICE void factor() const {
    const View a = own_.matrix();
    const int n = job_.lines;
    const int end = job_.wide ? n : own_.all_lines();
    SHOAL_UNROLL(1)
    for (int first = 0; first < n; first += View::width) {
      direct::on_panel_lanes(team_, job_.warp_panel, [&](const Team& lanes) {
        direct::for_constants<View::width>([&](auto u) {
          if (first + u >= n) return;
          if (u > 0) lanes.sync();
          constexpr int others = View::width - 1 - decltype(u)::value;
          qr::reduce_column<others>(lanes, a, own_.length(), n, first + u, tau());
        });
      });
      const int later = smaller(first + View::width, n);
      if (later == end) break;
      const qr::BlockReflector panel(within_warp(team_, job_.warp_panel), a, tau(),
                                     View::tile_of(first), n, own_.length());
      panel.apply(team_, a, later, end, true);
      team_.sync();
    }
    for_lanes(team_, 0, n, [&](int j) { weights()[j] = 1 / real(a(j, j)); });
    team_.sync();
  }

  /// Turns the packed factors into R alone, with its rows for lines. Syncs after.
  SHOAL_DEVICE void transpose_triangle() const {
    const View a = own_.matrix();
    const int n = job_.lines;
    for_lanes(team_, 0, n, [&](int j) {
      for_steps(LaneTeam{}, 0, j, [&](int i) {
        a(i, j) = a(j, i);
        a(j, i) = T{0};
      });
      for_steps(LaneTeam{}, n, View::tiles_in(n) * View::width, [&](int i) { a(j, i) = T{0}; });
    });
    team_.sync();
  }

  /// The rest of a pass, for the teams that are `active`. Returns the one that they need next.
  SHOAL_DEVICE Pass finish(Pass pass, bool active) {
    const int n = job_.lines;
    if (job_.stack.lines.data != nullptr) own_.store_in_stack();
    if (job_.stage == Stage::reduce) return Pass::none;

    const Jacobi jacobi(own_.matrix(), n, job_.wide ? own_.length() : n, job_.part_sides, job_.rtol,
                        weights());
    std::int32_t info = own_.is_finite() ? info_ok : info_not_finite;
    int rank = n;
    if (pass == Pass::by_svd) {
      if (!job_.wide) transpose_triangle();
      if (!jacobi.orthogonalize(team_, active)) info = info_no_convergence;
      rank = jacobi.truncate(team_);
    }

    const Factors<View> factors{own_.matrix(), own_.length(), n, tau(), weights()};
    const bool refines = pass == Pass::refined || job_.refines_always;
    const int work = job_.wide || refines ? own_.length() : n;
    direct::for_lines(team_, n, own_.all_lines(), work, [&](const auto& lanes) {
      const direct::LineGroup<Team> group = only_if(active, lanes);
      const Side side(group, factors);
      if (pass == Pass::by_svd) {
        jacobi.solve(group, spare(group.line));
      } else if (refines) {
        side.solve_and_refine(own_.given(0), own_.given(group.line), spare(group.line));
      } else {
        if (job_.stage == Stage::solve) side.substitute(&factors.packed(group.line, 0), job_.wide);
        if (job_.wide) side.reflect(false);
      }
      own_.store_solution(group, info != info_ok);
    });
    if (job_.stage == Stage::expand || pass == Pass::refined) return Pass::none;

    team_.sync();
    if (pass == Pass::plain) {
      const Certificate<R> certificate = certify(team_, own_.matrix(), n, weights(), job_.rtol);
      gains_by_refinement_ =
          job_.refines && certificate.is_invertible() && certificate.is_ill_conditioned();
      if (info == info_ok && !certificate.has_full_rank())
        return job_.stack.lines.data == nullptr ? Pass::by_svd : Pass::none;
    }
    if (active) own_.report(rank, info);
    return info == info_ok && rank == n && gains_by_refinement_ ? Pass::refined : Pass::none;
  }

  const QrJob& job_;
  Team team_;
  Segment<T, Team, Lanes> own_;
  bool gains_by_refinement_ = false;
};

template <class T>
struct QrKernel {
  static constexpr bool single_lane = false;
  static constexpr int max_registers = sizeof(Real<T>) == 4 ? 96 : 128;

  QrJob job;

  template <concepts::Team Team, concepts::Team Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    Solver<T, Team, Lanes>(job, team, crew).run();
  }
};

/// A place for each entry of x, and one more for the rank and the info.
template <class T>
struct Adopt {
  static constexpr int max_registers = 48;

  AdoptionJob job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    const QrJob& to = job.solved;
    if (!is_finite(matrix_of<T>(to.stack.lines, item)(0, 0))) return;
    const auto side = static_cast<int>(place / to.lines);
    const auto i = static_cast<int>(place % to.lines);
    if (side < to.sides) {
      const StridedView<int> exponents = matrix_of<int>(to.stack.exponents, item);
      matrix_of<T>(to.x, item)(side, i) = times_power_of_two(
          matrix_of<T>(job.x, item)(i, side), exponents(0, 1 + side) - exponents(0, 0));
      return;
    }
    matrix_of<std::int32_t>(to.rank, item)(0, 0) = matrix_of<std::int32_t>(job.rank, item)(0, 0);
    if (to.info != nullptr) to.info[item] = matrix_of<std::int32_t>(job.info, item)(0, 0);
  }
};

}  // namespace

template <Target Where, class T>
void start(const QrJob& job, Queue queue) {
  for_each_in_lockstep(QrKernel<T>{job}, job.batch * job.segments * job.parts, job.shape, queue);
}

template <Target Where, class T>
void start(const AdoptionJob& job, Queue queue) {
  const QrJob& solved = job.solved;
  for_each_place(Adopt<T>{job}, solved.batch, std::int64_t{solved.lines} * solved.sides + 1,
                 sizeof(T), queue);
}

}  // namespace shoal::least_squares

SHOAL_LAUNCH_BY_DTYPE(least_squares::QrJob);
SHOAL_LAUNCH_BY_DTYPE(least_squares::AdoptionJob);
