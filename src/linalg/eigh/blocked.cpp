#include "linalg/eigh/blocked.hpp"

#include <algorithm>

#include "linalg/large/finish.hpp"
#include "linalg/large/screening.hpp"
#include "linalg/reduction/reduction.hpp"
#include "linalg/spectral/levels.hpp"

namespace shoal::eigh {
namespace {

using large::Matrices;
using large::matrices_of;
using large::Scratch;
using spectral::BlockedTuning;

struct Work {
  large::Record record;
  Matrices a;
  Matrices diagonal;
  Matrices coupling;
  Matrices tau;

  Work(Scratch& scratch, Dtype dtype, std::int64_t n)
      : record(scratch, dtype),
        a(scratch.take(dtype, n, n)),
        diagonal(scratch.take(real_dtype(dtype), n)),
        coupling(scratch.take(real_dtype(dtype), n - 1)),
        tau(scratch.take(dtype, n - 1)) {}
};

void enqueue(const Problem& problem, const BlockedTuning& tuning, const large::Schedule& schedule,
             const Buffers& buffers, Scratch scratch) {
  const Dtype dtype = problem.dtype;
  const std::int64_t n = problem.rows;
  const Work work(scratch, dtype, n);
  const Matrices values = matrices_of(buffers.outputs[0], real_dtype(dtype), n, 1);
  const Matrices vectors =
      problem.options.vectors ? matrices_of(buffers.outputs[1], dtype, n, n) : Matrices{};

  screen(schedule, matrices_of(buffers.inputs[0], dtype, n, n),
         problem.options.upper ? large::Read::upper : large::Read::lower, work.a, work.record);
  reduction::tridiagonalize(schedule, work.a, work.diagonal, work.coupling, work.tau, scratch);
  divide_by_levels<spectral::Form::tridiagonal>(
      schedule, tuning, {work.diagonal, work.coupling, values, vectors}, work.record, scratch);
  finish_values(schedule, work.record, {values, values}, buffers.info);
  if (vectors.empty()) return;
  apply(schedule, reduction::lower_reflectors(work.a, work.tau), false, vectors.from(1, 0),
        scratch);
  finish_vectors(schedule, work.record, {vectors, vectors}, scratch);
}

}  // namespace

std::size_t blocked_workspace(const Problem& problem, const BlockedTuning& tuning) {
  const Dtype dtype = problem.dtype;
  const std::int64_t n = problem.rows;
  const bool vectors = problem.options.vectors;
  Scratch scratch;
  const Work work(scratch, dtype, n);
  return scratch.bytes() +
         std::max({reduction::tridiagonalize_scratch(tuning.blocks, dtype, n),
                   spectral::levels_scratch(dtype, n, vectors ? 1 : 0),
                   vectors ? reflectors_scratch(tuning.blocks, dtype, n, n, n) : 0,
                   large::finish_scratch(dtype, n)});
}

Plan plan_blocked(const Problem& problem, Device device, const BlockedTuning& tuning) {
  return plan_of(problem, device, tuning.blocks, "divide and conquer",
                 blocked_workspace(problem, tuning), std::bind_front(enqueue, problem, tuning));
}

}  // namespace shoal::eigh
