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

template <class T, int Rows>
struct ChunkKernel<ReflectJob, T, Rows> {
  static constexpr int max_registers = 128;
  static constexpr int width = Chunk<T, Rows>::width;

  ReflectJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t block, std::byte* on_chip) const {
    const std::int64_t item = block % job.batch;
    // Of the identity, the last columns meet the most reflectors, so they start first.
    const int left = (job.chunks - 1 - static_cast<int>(block / job.batch)) * width;
    const int top = team.rank() * Rows;
    Reflection<T, Rows, Team> steps(team, job.a.rows, on_chip);
    if (job.from_identity) {
      steps.chunk.fill([&](int r, int v) { return T{static_cast<Real<T>>(top + r == left + v)}; });
    } else {
      steps.chunk.load(job.a, item, top, left);
    }

    const int count = job.from_identity ? smaller(job.tau.rows, left + width) : job.tau.rows;
    const auto place = [&](int done) { return job.adjoint ? done : count - 1 - done; };
    const int step = job.adjoint ? 1 : -1;
    auto taus = InputView<T>(as_input(job.tau.at), item).down(place(0), 0, step);
    const InputView<T> across(transposed(as_input(job.packed.at)), item);
    decltype(taus) entries[Rows];
    unrolled<Rows>([&](int r) { entries[r] = across.down(place(0), top + r, step); });
    T next_tau{0};
    Line<T, Rows> next = {};
    const auto fetch = [&] {
      next_tau = taus.value();
      taus.advance();
      unrolled<Rows>([&](int r) {
        if (top + r < job.a.rows) next.at[r] = entries[r].value();
        entries[r].advance();
      });
    };
    fetch();
    for_steps(team, 0, count, [&](int done) {
      const T tau = job.adjoint != job.tau.conjugated ? next_tau : conj(next_tau);
      Line<T, Rows> column = next;
      for (T& entry : column.at) entry = job.packed.conjugated ? conj(entry) : entry;
      if (done + 1 < count) fetch();
      steps.apply(place(done), tau, column);
    });
    steps.chunk.store(job.a, item, left, [&](int r) { return top + r; });
  }
};

}  // namespace shoal::pipeline
#endif

namespace shoal::pipeline {

/// A CPU never plans these jobs.
template <Target Where, class T, class Job>
void start([[maybe_unused]] const Job& job, [[maybe_unused]] Queue queue) {
#ifndef SHOAL_TARGET_CPU
  const std::int64_t blocks = job.batch * job.chunks * (std::is_same_v<Job, ReflectJob> ? 1 : 2);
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
SHOAL_LAUNCH_BY_DTYPE(pipeline::ReflectJob);
