#include "linalg/eig/blocked/reduce_job.hpp"
#include "linalg/eig/fused_hessenberg.hpp"
#include "platform/kernel.hpp"

namespace shoal::eig {
namespace {

template <class T>
struct ReduceKernel {
  static constexpr int max_registers = sizeof(T) > 8 ? 255 : 128;

  ReduceJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    const MatrixView<T, Memory::device> a{job.h.view<T>(item).data, job.h.at.col_stride};
    reduce_in_one_pass<ReduceJob::rows>(team, a, job.h.rows, job.tau.view<T>(item).data,
                                        reinterpret_cast<T*>(on_chip), job.entries);
  }
};

}  // namespace

template <Target Where, class T>
void start([[maybe_unused]] const ForTeams<ReduceJob>& work, [[maybe_unused]] Queue queue) {
  // No plan asks this of a CPU.
  if constexpr (Where == Target::gpu)
    for_each_team<TeamKind::block>(ReduceKernel<T>{work.job}, work.count, work.shape, queue);
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(ForTeams<eig::ReduceJob>);
