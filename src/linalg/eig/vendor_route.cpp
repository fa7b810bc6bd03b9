#include "linalg/eig/vendor_route.hpp"

#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eig/layout.hpp"
#include "linalg/eig/vendor_job.hpp"
#include "linalg/vendor/fallback.hpp"
#include "linalg/vendor/jobs.hpp"

namespace shoal::eig {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

struct Eig {
  Matrices a;
  Matrices v;
  Matrices w;
  blocked::Record record;

  Eig(Scratch& scratch, const Problem& problem)
      : a(scratch.take(problem.dtype, problem.rows, problem.rows)),
        v(scratch.take(a.dtype, a.rows, problem.options.vectors ? a.rows : 0)),
        w(scratch.take(complex_dtype(a.dtype), a.rows)),
        record(scratch, a.dtype) {}

  void call(vendor::Solver& solver, std::int64_t item) const {
    solver.eig(vendor::starting_at(item, a), vendor::starting_at(item, w),
               vendor::starting_at(item, v), record.failed + item);
  }
};

}  // namespace

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_vendor(problem, device, vendor::usual_tuning(problem));
}

Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning) {
  if (problem.options.left) vendor::refuse("the vendor's library has no left eigenvectors");
  vendor::Planner planner(problem, device, tuning.streams);
  planner.add<Eig>(problem);
  planner.keep(blocked::finish_scratch(complex_dtype(problem.dtype), problem.rows));
  return vendor::plan_with_fallback(
      planner, [problem](const Schedule& schedule, const vendor::Caller& caller,
                         const Buffers& buffers, Scratch scratch) {
        // To scale down no further keeps the small entries, which balancing may need.
        constexpr int ceiling = 30;
        const Eig work(scratch, problem);
        screen(schedule, vendor::first_input(problem, buffers), blocked::Read::all, work.a,
               work.record, ceiling);
        caller.run(schedule, work);
        if (problem.options.vectors) {
          const Matrices v =
              blocked::matrices_of(buffers.outputs[1], work.w.dtype, problem.rows, problem.rows);
          schedule.launch(vendor::UnpackVectors{work.w, work.v, v}, problem.dtype,
                          blocked::squares_of(v));
          finish_vectors(schedule, work.record, {v, v}, scratch);
        }
        finish_values(schedule, work.record, vendor::result_in(buffers.outputs[0], work.w),
                      buffers.info);
        if (!problem.options.vectors) return;
        RejectLargeResiduals check{{}, work.record};
        bind(check.request, problem, buffers);
        schedule.launch(check, problem.dtype, {problem.rows});
      });
}

}  // namespace shoal::eig
