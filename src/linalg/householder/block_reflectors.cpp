#include "linalg/householder/block_reflectors.hpp"

#include <algorithm>

#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/product.hpp"
#include "linalg/lu/triangular/solve.hpp"

namespace shoal::householder {
namespace {

struct Work {
  Matrices v;
  Matrices weighted;
  Matrices gram;
  Matrices sums;
  Matrices spare;

  Work(Scratch& scratch, Dtype dtype, std::int64_t count, std::int64_t rows, std::int64_t sides)
      : v(scratch.take(dtype, rows, count)),
        weighted(scratch.take(dtype, rows, count)),
        gram(scratch.take(dtype, count, count)),
        sums(scratch.take(dtype, count, sides)),
        spare(scratch.take(dtype, count, rows / (count < 8 ? 8 : 2))) {}
};

void apply_block(const Schedule& schedule, const Reflectors& block, bool adjoint, const Matrices& c,
                 Scratch scratch) {
  if (c.empty()) return;
  const Work work(scratch, c.dtype, block.tau.rows, c.rows, c.cols);
  copy(schedule, {block.packed, work.v, blocked::Keep::unit_lower,
                  adjoint ? block.tau : block.tau.conjugate(), work.weighted});
  multiply_long(schedule, work.weighted.adjoint(), work.v, work.gram, work.spare);
  multiply_long(schedule, work.weighted.adjoint(), c, work.sums, work.spare);
  triangular::solve(schedule, {work.gram, !adjoint, true}, work.sums);
  multiply(schedule, -1, work.v, work.sums, 1, c);
}

/// `body(first, block)` for each block of the reflectors.
template <class Body>
void for_each_block(const Schedule& schedule, const Reflectors& reflectors, bool forward,
                    const Body& body) {
  const int size = schedule.tuning.reflectors;
  const int blocks = divide_up(reflectors.tau.rows, size);
  for (int done = 0; done < blocks; ++done) {
    const int first = (forward ? done : blocks - 1 - done) * size;
    body(first, reflectors.range(first, std::min(size, reflectors.tau.rows - first)));
  }
}

}  // namespace

std::size_t reflectors_scratch(const Tuning& tuning, Dtype dtype, std::int64_t count,
                               std::int64_t rows, std::int64_t cols) {
  Scratch scratch;
  const Work work(scratch, dtype, std::min<std::int64_t>(count, tuning.reflectors), rows, cols);
  return scratch.bytes();
}

void apply(const Schedule& schedule, const Reflectors& reflectors, bool adjoint, const Matrices& c,
           const Scratch& scratch) {
  for_each_block(schedule, reflectors, adjoint, [&](int first, const Reflectors& block) {
    apply_block(schedule, block, adjoint, c.from(first, 0), scratch);
  });
}

void form_product(const Schedule& schedule, const Reflectors& reflectors, const Matrices& q,
                  const Scratch& scratch) {
  set_identity(schedule, q);
  for_each_block(schedule, reflectors, false, [&](int first, const Reflectors& block) {
    apply_block(schedule, block, false, q.from(first, first), scratch);
  });
}

}  // namespace shoal::householder
