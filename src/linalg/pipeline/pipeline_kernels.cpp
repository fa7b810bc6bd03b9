#include "linalg/pipeline/jobs.hpp"
#include "platform/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include "linalg/pipeline/elimination.hpp"
#include "linalg/pipeline/reflection.hpp"

namespace shoal::pipeline {

/// A panel has two blocks for each chunk. The second stores it, once its rows' places are final.
template <class Job, class T, int Rows>
struct ChunkKernel {
  static constexpr int max_registers = 128;
  static constexpr int width = Chunk<T, Rows>::width;
  static constexpr bool pivots = std::is_same_v<Job, LuJob>;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t /*block*/, std::byte* on_chip) const {
    using Steps = std::conditional_t<pivots, Elimination<T, Rows, Team>, Reflection<T, Rows, Team>>;
    using Step = typename Steps::Step;
    auto& tickets = *static_cast<Counter*>(job.mail.at.data);
    const auto ticket =
        static_cast<int>(team.broadcast(team.rank() == 0 ? increase(tickets, 1) : 0));
    const int item = ticket % static_cast<int>(job.batch);
    const int turn = ticket / static_cast<int>(job.batch);
    const int left = turn % job.chunks * width;
    const int end = smaller(left + width, job.a.cols);
    const int top = team.rank() * Rows;
    const Mail<T, Rows, Step> mail(team, job, item);
    Steps steps(team, job.a.rows, on_chip);

    if (turn >= job.chunks) {
      if (top >= job.a.rows) return;
      Line<std::int32_t, Rows> places;
      unrolled<Rows>([&](int r) { places.at[r] = top + r; });
      if constexpr (pivots) places = mail.template await<std::int32_t>(job.a.cols);
      unrolled<width>([&](int v) {
        const auto column = mail.template await<T>(smaller(left + v, end - 1));
        unrolled<Rows>([&](int r) { steps.chunk.rows[r].at[v] = column.at[r]; });
      });
      steps.chunk.store(job.a, item, left, [&](int r) { return places.at[r]; });
      return;
    }

    steps.chunk.load(job.a, item, top, left);
    mail.template follow<Steps::group>(
        left, [&](int k, Step step, const auto& column) { steps.apply(k, step, column); });
    for_steps(team, left, end, [&](int k) {
      steps.make(k, [&](Step step, const auto& column) {
        mail.post(k, column);
        if (team.rank() != 0) return;
        mail.post_step(k, step);
        job.steps.template view<Step>(item)(k, 0) = step;
      });
    });
    if constexpr (pivots) {
      if (end == job.a.cols) mail.post(end, steps.places());
    }
  }
};

}  // namespace shoal::pipeline
#endif

namespace shoal::pipeline {

/// A CPU never plans these jobs.
template <Target Where, class T, class Job>
void start([[maybe_unused]] const Job& job, [[maybe_unused]] Queue queue) {
#ifndef SHOAL_TARGET_CPU
  const std::int64_t blocks = 2 * job.batch * job.chunks;
  if (job.lane_rows == 4) {
    for_each_team<TeamKind::block>(ChunkKernel<Job, T, 4>{job}, blocks, job.shape, queue);
  } else {
    for_each_team<TeamKind::block>(ChunkKernel<Job, T, 8>{job}, blocks, job.shape, queue);
  }
#endif
}

}  // namespace shoal::pipeline

SHOAL_LAUNCH_BY_DTYPE(pipeline::LuJob);
SHOAL_LAUNCH_BY_DTYPE(pipeline::QrJob);
