// The kernels of eig, Schur and Hessenberg: one for each pair of team and residence in use.
#include "linalg/eig/pipeline.hpp"
#include "platform/kernel.hpp"

namespace shoal::eig {
namespace {

template <class T, Residence Where>
struct Kernel {
  // The fewest that leave the hot loops without register spills.
  static constexpr int max_registers =
      64 + 4 * larger<int>(sizeof(T), Where == Residence::on_chip ? 4 : 8);

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    solve_matrix(team, job, item,
                 [&](std::int64_t i) { return Storage<T, Where>(job, i, on_chip); });
  }
};

}  // namespace

template <Target Where, class T>
void start(const ForTeams<Job>& work, Queue queue) {
  using enum TeamKind;
  const auto& [job, count, shape] = work;
  if (job.residence == Residence::hessenberg_on_chip) {
    for_each_team<block>(Kernel<T, Residence::hessenberg_on_chip>{job}, count, shape, queue);
  } else {
    for_each_team<lane, group, block>(Kernel<T, Residence::on_chip>{job}, count, shape, queue);
  }
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(ForTeams<eig::Job>);
