#include "linalg/eigh/vendor_route.hpp"

#include "external/gpu_solver.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/vendor/fallback.hpp"
#include "linalg/vendor/jobs.hpp"

namespace shoal::eigh {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

constexpr std::int64_t most_in_a_call = 1024;

struct Eigh {
  Matrices a;
  Matrices w;
  blocked::Record record;
  bool vectors;
  bool batched;
  std::int64_t batch;
  int step;

  Eigh(Scratch& scratch, const Problem& problem, const vendor::Tuning& tuning)
      : a(scratch.take(problem.dtype, problem.rows, problem.rows)),
        w(scratch.take(real_dtype(problem.dtype), problem.rows)),
        record(scratch, problem.dtype),
        vectors(problem.options.vectors),
        batched(tuning.batched),
        batch(problem.batch),
        step(vendor::matrices_per_call(problem, tuning, most_in_a_call)) {
    w.at.batch_stride = w.rows;
  }

  void call(vendor::Solver& solver, std::int64_t item) const {
    if (batched) {
      solver.eigh(vendor::starting_at(item, a), vendor::starting_at(item, w), vectors,
                  vendor::count_from(item, step, batch), record.failed + item);
    } else {
      solver.eigh(vendor::starting_at(item, a), vendor::starting_at(item, w), vectors,
                  record.failed + item);
    }
  }
};

}  // namespace

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_vendor(problem, device, eigh_svd::vendor_eigh_tuning(problem));
}

Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning) {
  if (external::gpu_solver().table().eigh_of_batch.run == nullptr) tuning.batched = false;
  vendor::Planner planner(problem, device, tuning.streams,
                          vendor::matrices_per_call(problem, tuning, most_in_a_call));
  planner.add<Eigh>(problem, tuning);
  planner.keep(blocked::finish_scratch(problem.dtype, problem.rows));
  return vendor::plan_with_fallback(planner, [problem, tuning](const Schedule& schedule,
                                                               const vendor::Caller& caller,
                                                               const Buffers& buffers,
                                                               Scratch scratch) {
    const Eigh work(scratch, problem, tuning);
    screen(schedule, vendor::first_input(problem, buffers),
           problem.options.upper ? blocked::Read::upper : blocked::Read::lower, work.a,
           work.record);
    schedule.launch(vendor::Perturb{work.a, work.record.exponent}, problem.dtype, {problem.rows});
    caller.run(schedule, work, work.step);
    finish_values(schedule, work.record, vendor::result_in(buffers.outputs[0], work.w),
                  buffers.info);
    if (!work.vectors) return;
    finish_vectors(schedule, work.record, vendor::result_in(buffers.outputs[1], work.a), scratch);
  });
}

}  // namespace shoal::eigh
