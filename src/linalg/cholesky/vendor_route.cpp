#include "linalg/cholesky/vendor_route.hpp"

#include "linalg/cholesky/blocked.hpp"
#include "linalg/cholesky/tuning.hpp"
#include "linalg/vendor/factoring.hpp"

namespace shoal::cholesky {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

constexpr std::int64_t most_in_a_call = 32768;

struct Cholesky {
  Matrices lower;
  int* info;
  void** addresses;
  std::int64_t batch;
  int step;

  Cholesky(Scratch& scratch, const Problem& problem, const vendor::Tuning& tuning)
      : lower(scratch.take(problem.dtype, problem.rows, problem.rows)),
        info(vendor::take_integers(scratch)),
        addresses(static_cast<void**>(scratch.take(Dtype::float64, 1).at.data)),
        batch(problem.batch),
        step(vendor::matrices_per_call(problem, tuning, most_in_a_call)) {}

  void call(vendor::Solver& solver, std::int64_t item) const {
    if (step == 1) {
      solver.cholesky(vendor::starting_at(item, lower), info + item);
    } else {
      solver.cholesky(lower, addresses + item, vendor::count_from(item, step, batch), info + item);
    }
  }
};

}  // namespace

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_vendor(problem, device, vendor_tuning(problem));
}

Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning) {
  if (problem.options.partial) vendor::refuse("the vendor's library leaves no partial factor");
  vendor::Planner planner(problem, device, tuning.streams,
                          vendor::matrices_per_call(problem, tuning, most_in_a_call));
  planner.add<Cholesky>(problem, tuning);
  return planner.plan([problem, tuning](const Schedule& schedule, const vendor::Caller& caller,
                                        const Buffers& buffers, Scratch scratch) {
    const auto task = Task::bind(problem, buffers);
    const auto square = [&](const auto& operand) {
      return blocked::matrices_of(operand, problem.dtype, problem.rows, problem.rows);
    };
    const Cholesky work(scratch, problem, tuning);
    vendor::launch_squares(
        schedule,
        vendor::Load{square(task.a), work.lower, blocked::Keep::hermitian, {}, work.addresses});
    caller.run(schedule, work, work.step);
    schedule.launch(vendor::CorrectCholesky{work.lower, work.info}, problem.dtype, {1, 512});
    copy(schedule, work.lower, square(task.factor), blocked::Keep::hermitian);
    const int n = work.lower.rows;
    report_failure(schedule, problem.dtype,
                   {task, n, work.info, schedule.batch, n, 1, buffers.info});
  });
}

}  // namespace shoal::cholesky
