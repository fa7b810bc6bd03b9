#include "linalg/qr/vendor_route.hpp"

#include <algorithm>

#include "linalg/qr/blocked.hpp"
#include "linalg/vendor/factoring.hpp"

namespace shoal::qr {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;
using householder::Reflectors;

/// Forms Q, or applies it to c.
struct Reflection {
  Matrices packed;
  Matrices c;
  Matrices tau;
  int* info;
  bool adjoint;

  /// For a c or q of so many columns.
  Reflection(Scratch& scratch, const Problem& problem, std::int64_t count, std::int64_t cols,
             bool of_adjoint = false)
      : packed(scratch.take(problem.dtype, problem.rows,
                            problem.operation == Operation::apply_q ? count : cols)),
        c(scratch.take(problem.dtype, problem.rows,
                       problem.operation == Operation::apply_q ? cols : 0)),
        tau(scratch.take(problem.dtype, count)),
        info(vendor::take_integers(scratch)),
        adjoint(of_adjoint) {}

  void call(vendor::Solver& solver, std::int64_t item) const {
    if (c.empty()) {
      solver.form_q(vendor::starting_at(item, packed), vendor::starting_at(item, tau), info + item);
    } else {
      solver.apply_q(vendor::starting_at(item, packed), vendor::starting_at(item, tau), adjoint,
                     vendor::starting_at(item, c), info + item);
    }
  }
};

/// `result` is Q for the operations that form it, and else c.
void reflect(const Problem& problem, const vendor::Caller& caller, const Schedule& schedule,
             const Reflectors& reflectors, bool adjoint, const Matrices& result, Scratch scratch) {
  const int count = reflectors.tau.rows;
  const bool forms = problem.operation != Operation::apply_q;
  if (count == 0) {
    if (forms) set_identity(schedule, result);
    return;
  }
  const Reflection work(scratch, problem, count, result.cols, adjoint);
  set_identity(schedule, work.packed.from(0, count));  // or anything finite
  copy(schedule, reflectors.packed.col_range(0, count), work.packed.col_range(0, count),
       blocked::Keep::unit_lower);
  copy(schedule, reflectors.tau, work.tau);
  if (!forms) copy(schedule, result, work.c);
  caller.run(schedule, work);
  copy(schedule, forms ? work.packed : work.c, result);
}

}  // namespace

Plan plan_vendor(const Problem& problem, Device device) {
  return plan_vendor(problem, device, vendor::usual_tuning(problem));
}

Plan plan_vendor(const Problem& problem, Device device, vendor::Tuning tuning) {
  if (problem.options.pivoting) vendor::refuse("the vendor's library has no pivoted QR");
  vendor::Planner planner(problem, device, tuning.streams);
  const bool factors = problem.operation == Operation::qr;
  planner.keep(kept_scratch(problem));
  if (factors) planner.add<vendor::Factoring>(problem);
  if (!factors || (problem.options.vectors && !problem.options.packed)) {
    const std::int64_t count = factors ? std::min(problem.rows, problem.cols) : problem.reflectors;
    const std::int64_t cols = problem.operation == Operation::apply_q
                                  ? problem.right_hand_sides
                                  : output_shapes(problem)[0].cols;
    planner.add<Reflection>(problem, std::max<std::int64_t>(count, 1),
                            std::max<std::int64_t>(cols, 1));
  }
  return planner.plan([problem](const Schedule& schedule, const vendor::Caller& caller,
                                const Buffers& buffers, Scratch scratch) {
    const Routines routines{
        [&](const Schedule&, const Reflectors& a, const Scratch& rest) {
          vendor::factor(problem, caller, schedule, a.packed, a.packed, a.tau, rest);
        },
        [&](const auto&... step) { reflect(problem, caller, step...); },
        [&](const Schedule&, const Reflectors& reflectors, const Matrices& q, const Scratch& rest) {
          reflect(problem, caller, schedule, reflectors, false, q, rest);
        }};
    enqueue(problem, routines, schedule, buffers, scratch);
  });
}

}  // namespace shoal::qr
