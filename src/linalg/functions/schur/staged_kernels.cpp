// The functions of a Schur form that an earlier launch has left in the workspace.
#include "linalg/functions/schur/pipeline.hpp"
#include "platform/kernel.hpp"

namespace shoal::functions {
namespace {

template <class T>
struct StagedStorage : ArrayStorage<T, Memory::device> {
  const StagedSchurJob& staged;
  std::int64_t item;

  template <concepts::Team Team>
  SHOAL_DEVICE std::int32_t find(const Team& team, int side, int& /*exponent*/) const {
    const std::int32_t info = staged.form_info[side][item];
    if (info != info_ok) return info;
    // The earlier launch has scaled T back, which may have overflowed.
    const auto t = form(side, 0).t;
    bool overflows = false;
    for_lanes(team, 0, staged.order(side), [&](int j) {
      for_steps(team, 0, j + 1, [&](int i) { overflows = overflows || !is_finite(t(i, j)); });
    });
    return team_any(team, overflows) ? info_outside_domain : info_ok;
  }

  [[nodiscard]] SHOAL_DEVICE auto form(int side, int exponent) const {
    auto* const t = this->template array<std::byte>(staged.arrays.form[side]);
    return this->form_with(HessenbergView<T, Memory::device>::in_place(t, staged.order(side)), side,
                           exponent);
  }

  [[nodiscard]] SHOAL_DEVICE MatrixView<T, Memory::device> solution() const {
    return {this->template array<T>(staged.arrays.solution), staged.rows};
  }
};

template <class T>
struct StagedKernel {
  static constexpr int max_registers = 128;

  StagedSchurJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* /*on_chip*/) const {
    const StagedStorage<T> storage{{job, job.workspace + item * job.arrays.bytes}, job, item};
    SchurPipeline<T, void, Team, StagedStorage<T>>({team, job.tensor_cores}, job, item, storage)
        .run();
  }
};

}  // namespace

template <Target Where, class T>
void start(const StagedSchurJob& job, Queue queue) {
  for_each_team<TeamKind::block>(StagedKernel<T>{job}, job.batch, job.shape, queue);
}

}  // namespace shoal::functions

SHOAL_LAUNCH_BY_DTYPE(functions::StagedSchurJob);
