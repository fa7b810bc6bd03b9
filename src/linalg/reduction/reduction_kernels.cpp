#include "linalg/blocked/kernel.hpp"
#include "linalg/reduction/diagonals_job.hpp"
#include "linalg/reduction/panel_kernel.hpp"

namespace shoal::reduction {

/// Completes the product of the reflector before `index`, if there is one, and finds x for this
/// one, if it is in the panel.
template <class T, concepts::Team Team>
SHOAL_DEVICE void complete(const Team& team, const PanelJob& job, const Place& place, int index) {
  const Step step = job.step(larger(index - 1, 0));
  const Step next = job.step(index);
  NextLine<T, Team> line(job, next, place);
  const bool is_hessenberg = job.form == Form::hessenberg;
  for_steps(team, 0, is_hessenberg && index > 0 ? 2 : 1, [&](int second) {
    const Side side = second == 1 ? Side::right : next.side;
    const bool has_line = second == 0 && index < job.reflectors;
    int first_row = index > 0 ? step.line + 1 : next.head;
    if (is_hessenberg && second == 0) first_row = job.first_row;
    if (second == 1) team.sync();
    Completion<T, Team>(team, job, step, place, side, first_row, index > 0)
        .run(
            next.line, 0, [&](int i) { return has_line ? line.old(i) : T{0}; },
            [&](int i, T old, T change) {
              if (has_line) line.set(i, old + change);
            });
  });
  line.post_square(team);
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void run_phase(const Team& team, const PanelLaunch<Reflections>& launch,
                            const Place& place, int phase) {
  const PanelJob& job = launch.job;
  const int index = phase / 2;
  if (phase % 2 == 0) {
    complete<T>(team, job, place, index);
  } else {
    Pass<T, Team>(team, job, job.step(index), place, {index == 0}).run(index % 2 == 1);
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void CopyDiagonals::run(const Team& team, std::int64_t item, int part,
                                     std::byte* /*on_chip*/) const {
  const StridedView<T> matrix = a.view<T>(item);
  for_lanes(team, part * lanes, smaller((part + 1) * lanes, a.cols), [&](int k) {
    const Real<T> entry = real(matrix(k, k));
    matrix(k, k) = T{entry};
    diagonal.view<Real<T>>(item)(k, 0) = entry;
    if (k + 1 < a.cols) subdiagonal.view<Real<T>>(item)(k, 0) = real(matrix(k + 1, k));
  });
}

}  // namespace shoal::reduction

SHOAL_LAUNCH_BY_DTYPE(reduction::PanelLaunch<reduction::Reflections>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<reduction::CopyDiagonals>);
