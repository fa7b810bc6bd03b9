#include "linalg/householder/block_reflectors.hpp"

#include <algorithm>

#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/product.hpp"
#include "linalg/householder/strips_job.hpp"
#include "linalg/lu/triangular/solve.hpp"
#include "linalg/strips/plan.hpp"

namespace shoal::householder {
namespace {

struct Work {
  Matrices v;
  Matrices weighted;
  Matrices gram;
  Matrices sums;
  Matrices spare;  ///< for as many slices of V^H V as a part alone would get, which are as accurate

  Work(Scratch& scratch, const Tuning& tuning, Dtype dtype, std::int64_t count, std::int64_t rows,
       std::int64_t sides)
      : v(scratch.take(dtype, rows, count)),
        weighted(scratch.take(dtype, rows, count)),
        gram(scratch.take(dtype, count, count)),
        sums(scratch.take(dtype, count, sides)),
        spare(scratch.take(
            dtype, count, rows / (count < 8 ? 8 : 2) * divide_up(count, tuning.joint_reflectors))) {
  }
};

/// `body(first, count)` for each range of at most `size` that the `total` is cut into.
template <class Body>
void for_ranges(int total, int size, bool forward, const Body& body) {
  const int ranges = divide_up(total, size);
  for (int done = 0; done < ranges; ++done) {
    const int first = (forward ? done : ranges - 1 - done) * size;
    body(first, std::min(size, total - first));
  }
}

void apply_block(const Schedule& schedule, const Reflectors& block, bool adjoint, const Matrices& c,
                 Scratch scratch) {
  if (c.empty()) return;
  const Work work(scratch, schedule.tuning, c.dtype, block.tau.rows, c.rows, c.cols);
  copy(schedule, {block.packed, work.v, blocked::Keep::unit_lower,
                  adjoint ? block.tau : block.tau.conjugate(), work.weighted});
  multiply_long(schedule, work.weighted.adjoint(), work.v, work.gram, work.spare);
  for_ranges(block.tau.rows, schedule.tuning.joint_reflectors, adjoint, [&](int first, int count) {
    const auto part = [&](const Matrices& a) {
      return a.block(first, first, a.rows - first, count);
    };
    const Matrices sums = work.sums.row_range(0, count);
    multiply_long(schedule, part(work.weighted).adjoint(), c.from(first, 0), sums,
                  work.spare.row_range(0, count));
    triangular::solve(schedule, {work.gram.block(first, first, count, count), !adjoint, true},
                      sums);
    multiply(schedule, -1, part(work.v), sums, 1, c.from(first, 0));
  });
}

/// The reflectors before those that are short enough to go by strips.
int long_reflectors(const Schedule& schedule, const Reflectors& reflectors) {
  const int count = reflectors.tau.rows;
  const int step = std::min(schedule.tuning.reflectors, schedule.tuning.joint_reflectors);
  for (int first = 0; first < count; first += step) {
    if (strips::serves(schedule.properties, schedule.tuning, reflectors.packed.dtype,
                       reflectors.packed.rows - first, count - first))
      return first;
  }
  return count;
}

strips::Job strips_job(const Schedule& schedule, const Matrices& from, const Matrices& to,
                       const Matrices& tau, const Scratch& scratch) {
  strips::Job job = strips::job_for(schedule, from, to, tau, tau.rows, scratch);
  strips::take_whole_columns(schedule, job, strips::sums_bytes(is_complex(to.dtype), job.warps));
  return job;
}

/// Overwrites `to` with Q or its adjoint times `from`, or with Q's columns if that is empty.
void multiply_by_strips(const Schedule& schedule, const Reflectors& reflectors, bool adjoint,
                        const Matrices& from, const Matrices& to, const Scratch& scratch) {
  if (to.empty() || reflectors.tau.empty()) return;
  launch(ProductJob{strips_job(schedule, from, to, reflectors.tau, scratch), reflectors.packed,
                    adjoint},
         to.dtype, {schedule.device, schedule.stream});
}

}  // namespace

std::size_t reflectors_scratch(const Tuning& tuning, Dtype dtype, std::int64_t count,
                               std::int64_t rows, std::int64_t cols) {
  Scratch scratch;
  const Work work(scratch, tuning, dtype, std::min<std::int64_t>(count, tuning.reflectors), rows,
                  cols);
  return std::max(scratch.bytes(), strips::scratch_for(tuning, dtype, rows, count));
}

void factor_by_strips(const Schedule& schedule, const Reflectors& a, const Scratch& scratch) {
  const FactorJob job{strips_job(schedule, a.packed, a.packed, a.tau, scratch)};
  strips::clear_counters(schedule, job);
  launch(job, a.packed.dtype, {schedule.device, schedule.stream});
}

void apply(const Schedule& schedule, const Reflectors& reflectors, bool adjoint, const Matrices& c,
           const Scratch& scratch) {
  const int cut = long_reflectors(schedule, reflectors);
  const auto apply_short = [&] {
    multiply_by_strips(schedule, reflectors.range(cut, reflectors.tau.rows - cut), adjoint,
                       c.from(cut, 0), c.from(cut, 0), scratch);
  };
  if (!adjoint) apply_short();
  for_ranges(cut, schedule.tuning.reflectors, adjoint, [&](int first, int count) {
    apply_block(schedule, reflectors.range(first, count), adjoint, c.from(first, 0), scratch);
  });
  if (adjoint) apply_short();
}

void form_product(const Schedule& schedule, const Reflectors& reflectors, const Matrices& q,
                  const Scratch& scratch) {
  const int cut = long_reflectors(schedule, reflectors);
  if (cut > 0 || reflectors.tau.empty()) set_identity(schedule, q);
  multiply_by_strips(schedule, reflectors.range(cut, reflectors.tau.rows - cut), false, {},
                     q.from(cut, cut), scratch);
  for_ranges(cut, schedule.tuning.reflectors, false, [&](int first, int count) {
    apply_block(schedule, reflectors.range(first, count), false, q.from(first, first), scratch);
  });
}

}  // namespace shoal::householder
