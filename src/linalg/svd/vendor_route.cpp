#include "linalg/svd/vendor_route.hpp"

#include <algorithm>

#include "external/gpu_solver.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/vendor/fallback.hpp"
#include "linalg/vendor/jobs.hpp"

namespace shoal::svd {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

/// The vendor's SVD of the matrix, or of its adjoint if it is wide.
struct Svd {
  Matrices a;
  Matrices spare;  ///< a copy of `a` for the polar method, so that a fallback still has `a`
  Matrices u;
  Matrices v;
  Matrices vh;
  Matrices s;
  blocked::Record record;
  bool vectors;
  Schedule schedule;

  Svd(Scratch& scratch, const Problem& problem, const vendor::Tuning& tuning, Schedule on = {})
      : a(scratch.take(problem.dtype, std::max(problem.rows, problem.cols),
                       std::min(problem.rows, problem.cols))),
        spare(scratch.take(a.dtype, a.rows, tuning.polar ? a.cols : 0)),
        vectors(problem.options.vectors),
        schedule(std::move(on)) {
    // The polar method is no faster without vectors.
    const int cols = vectors || tuning.polar ? a.cols : 0;
    u = scratch.take(a.dtype, a.rows, vectors && problem.options.full ? a.rows : cols);
    vh = scratch.take(a.dtype, a.cols, vectors ? cols : 0);
    v = tuning.polar ? scratch.take(a.dtype, a.cols, cols) : vh.adjoint();
    s = scratch.take(real_dtype(a.dtype), a.cols);
    record = blocked::Record(scratch, a.dtype);
  }

  void call(vendor::Solver& solver, std::int64_t item) const {
    const auto own = [&](const Matrices& all) { return vendor::starting_at(item, all); };
    int* const info = record.failed + item;
    if (!spare.empty() && solver.polar_svd(own(spare), own(s), own(u), own(v), info)) return;
    solver.svd(own(a), own(s), own(u), own(vh), info);
    if (!vectors || spare.empty() || solver.is_dry()) return;
    Schedule alone = schedule;
    alone.batch = 1;
    alone.stream = solver.stream();
    copy(alone, own(vh).adjoint(), own(v));
  }
};

}  // namespace

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_vendor(problem, device, eigh_svd::vendor_svd_tuning(problem));
}

Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning) {
  vendor::Planner planner(problem, device, tuning.streams);
  tuning.polar = tuning.polar && external::gpu_solver().table().polar_svd.run != nullptr;
  planner.add<Svd>(problem, tuning);
  const std::int64_t shorter = std::min(problem.rows, problem.cols);
  planner.keep(blocked::finish_scratch(
      problem.dtype, problem.options.full ? std::max(problem.rows, problem.cols) : shorter));
  return vendor::plan_with_fallback(
      planner, [problem, tuning](const Schedule& schedule, const vendor::Caller& caller,
                                 const Buffers& buffers, Scratch scratch) {
        const Svd work(scratch, problem, tuning, schedule);
        const bool wide = problem.rows < problem.cols;
        const Matrices a = vendor::first_input(problem, buffers);
        screen(schedule, wide ? a.adjoint() : a, blocked::Read::all, work.a, work.record);
        if (tuning.polar) copy(schedule, work.a, work.spare);
        caller.run(schedule, work);
        schedule.launch(vendor::CorrectValues{work.s}, work.s.dtype, {});
        finish_values(schedule, work.record,
                      vendor::result_in(buffers.outputs[work.vectors ? 1 : 0], work.s),
                      buffers.info);
        if (!work.vectors) return;
        blocked::Result right =
            vendor::result_in(transposed(buffers.outputs[2]), wide ? work.u : work.v);
        right.to = right.to.conjugate();
        finish_vectors(schedule, work.record, right, scratch,
                       vendor::result_in(buffers.outputs[0], wide ? work.v : work.u));
      });
}

}  // namespace shoal::svd
