#include "linalg/eigh/blocked.hpp"

#include <algorithm>

#include "linalg/blocked/finish.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eigh_svd/levels.hpp"
#include "linalg/reduction/reduction.hpp"

namespace shoal::eigh {
namespace {

using blocked::Matrices;
using blocked::matrices_of;
using blocked::Scratch;
using eigh_svd::BlockedTuning;

struct Work {
  blocked::Record record;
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

void enqueue(const Problem& problem, const BlockedTuning& tuning, const blocked::Schedule& schedule,
             const Buffers& buffers, Scratch scratch) {
  const Dtype dtype = problem.dtype;
  const std::int64_t n = problem.rows;
  const Work work(scratch, dtype, n);
  const Matrices values = matrices_of(buffers.outputs[0], real_dtype(dtype), n, 1);
  const Matrices vectors =
      problem.options.vectors ? matrices_of(buffers.outputs[1], dtype, n, n) : Matrices{};

  screen(schedule, matrices_of(buffers.inputs[0], dtype, n, n),
         problem.options.upper ? blocked::Read::upper : blocked::Read::lower, work.a, work.record);
  reduction::tridiagonalize(schedule, work.a, work.diagonal, work.coupling, work.tau, scratch);
  divide_by_levels<eigh_svd::Form::tridiagonal>(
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
                   eigh_svd::levels_scratch(dtype, n, vectors ? 1 : 0),
                   vectors ? householder::reflectors_scratch(tuning.blocks, dtype, n, n, n) : 0,
                   blocked::finish_scratch(dtype, n)});
}

Plan plan_blocked(const Problem& problem, Device device, const BlockedTuning& tuning) {
  return plan_of(problem, device, tuning.blocks, "divide and conquer",
                 blocked_workspace(problem, tuning), std::bind_front(enqueue, problem, tuning));
}

}  // namespace shoal::eigh
