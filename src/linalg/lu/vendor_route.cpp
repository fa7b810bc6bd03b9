#include "linalg/lu/vendor_route.hpp"

#include "linalg/lu/blocked.hpp"
#include "linalg/lu/task.hpp"
#include "linalg/lu/tuning.hpp"
#include "linalg/vendor/factoring.hpp"

namespace shoal::lu {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

struct Substitution {
  triangular::Triangle triangle;
  Matrices x;

  Substitution(Scratch& scratch, const Problem& problem, bool upper = false, bool unit = false)
      : triangle{scratch.take(problem.dtype, problem.rows, problem.rows), upper, unit},
        x(scratch.take(problem.dtype, problem.rows, Task::needs(problem).sides)) {}

  void call(vendor::Solver& solver, std::int64_t item) const {
    solver.substitute(vendor::starting_at(item, triangle.a), triangle.upper, triangle.unit_diagonal,
                      vendor::starting_at(item, x));
  }
};

void substitute(const Problem& problem, const vendor::Caller& caller, const Schedule& schedule,
                const triangular::Triangle& triangle, const Matrices& x, Scratch scratch) {
  const auto& [a, upper, unit_diagonal] = triangle;
  const Substitution work(scratch, problem, upper, unit_diagonal);
  const Matrices& copied = work.triangle.a;
  if (unit_diagonal) {
    copy(schedule, upper ? a.transpose() : a, upper ? copied.transpose() : copied,
         blocked::Keep::unit_lower);
  } else {
    vendor::launch_squares(
        schedule, vendor::Load{a, copied, upper ? blocked::Keep::upper : blocked::Keep::lower, a});
  }
  vendor::launch_squares(
      schedule, vendor::Load{x, work.x, blocked::Keep::all, unit_diagonal ? Matrices{} : a});
  caller.run(schedule, work);
  copy(schedule, work.x, x);
}

/// Under auto, the solves after a factorization choose between vendor and native on their own.
bool substitutes_after_factoring(const Problem& problem) {
  return Task::needs(problem).sides > 0 &&
         (problem.backend != Backend::automatic || vendor_substitution_is_faster(problem));
}

}  // namespace

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_vendor(problem, device, vendor::usual_tuning(problem));
}

Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning) {
  vendor::Planner planner(problem, device, tuning.streams);
  planner.keep(kept_scratch(problem));
  if (factors(problem)) planner.add<vendor::Factoring>(problem);
  const bool by_vendor = !factors(problem) || substitutes_after_factoring(problem);
  if (by_vendor) planner.add<Substitution>(problem);
  return planner.plan([problem, by_vendor](const Schedule& schedule, const vendor::Caller& caller,
                                           const Buffers& buffers, Scratch scratch) {
    Routines routines{[&](const auto&... step) { vendor::factor(problem, caller, step...); }, {}};
    if (by_vendor) {
      routines.substitute = [&](const auto&... step) { substitute(problem, caller, step...); };
    }
    enqueue(problem, routines, schedule, buffers, scratch);
  });
}

}  // namespace shoal::lu
