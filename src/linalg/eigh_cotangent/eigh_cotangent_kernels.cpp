// The rule of python/shoal/_derivatives (spectra.py, clusters.py and kinks.py), which explains the
// names and the limits. The same tests hold both.
#include "linalg/eigh_cotangent/job.hpp"
#include "platform/kernel.hpp"
#include "team/loops.hpp"

namespace shoal::eigh_cotangent {
namespace {

/// Leaves the values' error scales in column 1 of `room`, and syncs.
template <concepts::Team Team, class Vectors, class Values, class R>
SHOAL_DEVICE void find_error_scales(const Team& team, int n, const Vectors& v, const Values& w,
                                    R largest, const StridedView<R>& room) {
  const R unit = largest + Limits<R>::smallest;
  for_lanes(team, 0, n, [&](int i) {
    R square = 0;
    for_steps(team, 0, n, [&](int j) { square += abs_squared(v(i, j) * (w(j) / unit)); });
    room(i, 0) = std::sqrt(square);
  });
  team.sync();
  for_lanes(team, 0, n, [&](int j) {
    R sum = 0;
    for_steps(team, 0, n, [&](int i) { sum += abs_squared(v(i, j)) * room(i, 0); });
    room(j, 1) = larger(sum * unit, std::fabs(w(j)));
  });
  team.sync();
}

/// Writes `job.inner` and the info for one matrix. The cotangent of A is then V inner V^H.
template <class T, concepts::Team Team>
SHOAL_DEVICE void pull_back(const Team& team, const Job& job, std::int64_t item) {
  using R = Real<T>;
  constexpr R eps = Limits<R>::epsilon;
  constexpr R tiny = Limits<R>::smallest;
  constexpr R width = 8 * eps;
  const R root_eps = std::sqrt(eps);
  const int n = job.n;
  const auto value = [entry = InputView<T>(job.w, item)](int j) { return real(entry(j, 0)); };
  const auto weight = [entry = InputView<T>(job.gw, item)](int j) { return real(entry(j, 0)); };
  const InputView<T> mixed(job.projected, item);
  const StridedView<T> out = matrix_of<T>(job.inner, item);
  const StridedView<R> room = matrix_of<R>(job.room, item);

  R largest = 0;
  for_lanes(team, 0, n, [&](int j) { largest = larger(largest, std::fabs(value(j))); });
  largest = team_max(team, largest);
  find_error_scales(team, n, InputView<T>(job.v, item), value, largest, room);

  R peak = 0;
  bool no_derivative = false;
  for_lanes(team, 0, n, [&](int j) {
    R noise = 0;
    R of_equals = weight(j);
    R equals = 1;
    for_steps(team, 0, n, [&](int i) {
      const R gap = value(j) - value(i);
      const R size = std::fabs(gap);
      const R cluster_width = width * (room(i, 1) + room(j, 1)) + tiny;
      const bool clustered = !(size > cluster_width);
      const R own = larger(std::fabs(value(i)), std::fabs(value(j)));
      const bool tied = clustered && !(size > root_eps / 4 * own + tiny);
      const R inverse = tied ? 0 : 1 / gap;
      const T entry = i == j ? T{weight(j)} : (mixed(i, j) - conj(mixed(j, i))) * (inverse / 2);
      out(i, j) = entry;
      peak = larger(peak, abs_max(entry));
      if (i == j || !(clustered || size <= 4 * width * largest)) return;
      const R rounding = Limits<R>::single && 2 * own <= cluster_width ? R{0x1p-11} : eps;
      noise += tied ? INFINITY : std::fabs(inverse) * rounding / std::sqrt(static_cast<R>(n));
      if (size != 0) return;
      of_equals += weight(i);
      equals += 1;
    });
    room(j, 0) = noise;
    no_derivative |= std::fabs(weight(j) - of_equals / equals) > root_eps * std::fabs(weight(j));
  });

  const R unit = team_max(team, peak) + tiny;
  const InputView<T> given(job.gv, item);
  R square = 0;
  R error = 0;
  for_lanes(team, 0, n, [&](int j) {
    for_steps(team, 0, n, [&](int i) {
      square += abs_squared(out(i, j) * (1 / unit));
      const R size = room(j, 0) > 0 ? abs1(given(i, j)) : 0;
      if (size != 0) error += abs_squared(size * room(j, 0) / unit);
    });
  });
  // One triangle of the cotangent takes both halves, which doubles its square.
  no_derivative |= team_sum(team, error) > 2 * root_eps * team_sum(team, square);
  if (team_any(team, no_derivative)) {
    for_lanes(team, 0, n, [&](int j) { out(j, j) = not_a_number<T>(); });
  }
  if (team.rank() == 0 && job.info != nullptr) job.info[item] = info_ok;
}

template <class T>
struct Kernel {
  static constexpr int max_registers = 64;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* /*on_chip*/) const {
    pull_back<T>(team, job, item);
  }
};

}  // namespace

template <Target Where, class T>
void start(const Job& job, Queue queue) {
  for_each_team<TeamKind::group, TeamKind::block>(Kernel<T>{job}, job.batch, job.shape, queue);
}

}  // namespace shoal::eigh_cotangent

SHOAL_LAUNCH_BY_DTYPE(eigh_cotangent::Job);
