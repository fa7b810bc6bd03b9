// The kernels of eig, Schur and Hessenberg for the smallest matrices: one for each order.
#include "linalg/eig/pipeline.hpp"
#include "platform/kernel.hpp"

namespace shoal::eig {
namespace {

template <class T, int N>
struct RegisterKernel {
  // By dtype and order: about what the iteration needs. The rare refinement would take more.
  static constexpr int registers[4][3] = {
      {64, 64, 96}, {48, 80, 128}, {96, 128, 128}, {112, 168, 168}};
  static constexpr int max_registers =
      registers[(Limits<Real<T>>::single ? 0 : 2) + is_complex_v<T>][N - 2];

  Job job;

  SHOAL_DEVICE void operator()(LaneTeam /*team*/, std::int64_t item, std::byte* /*on_chip*/) const {
    typename RegisterStorage<T, N>::Arrays arrays;
    typename RegisterStorage<T, N>::IndexedArrays indexed;
    solve_matrix(RegisterTeam<N>{}, job, item,
                 [&](std::int64_t) { return RegisterStorage<T, N>(arrays, indexed); });
  }
};

template <class T, int N>
void launch_from_order(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  if (job.n == N) {
    for_each_team<TeamKind::lane>(RegisterKernel<T, N>{job}, batch, shape, queue);
  } else if constexpr (N < max_register_order) {
    launch_from_order<T, N + 1>(job, batch, shape, queue);
  }
}

}  // namespace

template <Target Where, class T>
void start(const ForTeams<RegisterJob>& work, Queue queue) {
  launch_from_order<T, min_register_order>(work.job.job, work.count, work.shape, queue);
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(ForTeams<eig::RegisterJob>);
