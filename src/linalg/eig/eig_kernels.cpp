// The kernels of eig, Schur and Hessenberg: one for each kind of team and residence in use.
#include "linalg/eig/pipeline.hpp"
#include "platform/kernel.hpp"

namespace shoal::eig {
namespace {

template <class T, Residence Where, bool Wide>
struct Kernel {
  // The fewest that leave the hot loops without register spills.
  static constexpr int max_registers = Wide ? 128 : 64 + 4 * sizeof(T);

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    solve_matrix<Wide && Team::kind == TeamKind::block>(
        team, job, item, [&](std::int64_t i) { return Storage<T, Where>(job, i, on_chip); });
  }
};

}  // namespace

template <Target Where, class T>
void start(const ForTeams<Job>& work, Queue queue) {
  using enum TeamKind;
  using enum Residence;
  const auto& [job, count, shape] = work;
  // A CPU's thread is a lane either way.
  constexpr bool wide = Where == Target::gpu;
  if (job.residence == hessenberg_on_chip) {
    for_each_team<block>(Kernel<T, hessenberg_on_chip, wide>{job}, count, shape, queue);
  } else if (job.is_wide) {
    for_each_team<block>(Kernel<T, on_chip, wide>{job}, count, shape, queue);
  } else {
    for_each_team<lane, group, block>(Kernel<T, on_chip, false>{job}, count, shape, queue);
  }
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(ForTeams<eig::Job>);
