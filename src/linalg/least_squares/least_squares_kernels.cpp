// From a thin svd to the rank, and to the solution or the pseudoinverse.
#include "linalg/least_squares/columns.hpp"
#include "linalg/least_squares/products.hpp"
#include "platform/kernel.hpp"

namespace shoal::least_squares {
namespace {

/// Recomputes each singular value that has overflowed as u^H A v, and stores it scaled and negated:
/// see `overflow_exponent`.
template <class T>
struct RecomputeOverflowed {
  using R = Real<T>;
  static constexpr int max_registers = 48;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte*) const {
    const StridedView<R> s = matrix_of<R>(job.s, item);
    const InputView<T> a(job.a, item);
    SHOAL_UNROLL(1)
    for (int l = 0; l < job.values() && s(l, 0) > Limits<R>::largest; ++l) {
      double sum = 0;
      for_lanes(team, 0, job.rows, [&](int i) {
        T product{0};
        for_steps(team, 0, job.cols, [&](int j) {
          product = multiply_add(a(i, j) * power_of_two<R>(-overflow_exponent<R>),
                                 conj(matrix_of<T>(job.vh, item)(l, j)), product);
        });
        sum += real(conj(matrix_of<T>(job.u, item)(i, l)) * product);
      });
      sum = team_sum(team, sum);
      team.sync();
      if (team.rank() == 0) s(l, 0) = -static_cast<R>(sum);
    }
  }
};

/// The last step: writes the rank, and makes the values that had overflowed infinite again.
template <class R>
struct Rank {
  static constexpr int max_registers = 32;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t /*place*/) const {
    if (job.rank.data != nullptr) {
      matrix_of<std::int32_t>(job.rank, item)(0, 0) = Spectrum<R>(job, item).rank(job.values());
    }
    const StridedView<R> s = matrix_of<R>(job.s, item);
    for (int l = 0; l < job.values() && s(l, 0) < 0; ++l) s(l, 0) = INFINITY;
  }
};

template <class T>
void launch_product(const FactorProduct<T>& product, int segments, Queue queue) {
  const Job& job = product.job;
  const std::int64_t tiles = std::int64_t{FactorProduct<T>::tiles_in(product.rows)} *
                             FactorProduct<T>::tiles_in(job.sides);
  for_each_place(product, job.batch, tiles * segments,
                 sizeof(T) * 2 * FactorProduct<T>::tile * product.segment_length, queue);
}

template <class T>
void launch_products(const Job& job, Queue queue) {
  const int k = job.values();
  const std::int64_t entries = std::int64_t{k} * job.sides;
  const Output parts{job.workspace, entries * job.segments, job.sides, 1};
  launch_product<T>({job, Factor::projection, job.u, job.b, parts, k, job.rows, job.segment_rows},
                    job.segments, queue);
  if (job.segments > 1) {
    for_each_team<TeamKind::group>(SegmentSum<T>{parts, entries, job.segments}, job.batch * entries,
                                   job.shape, queue);
  }
  launch_product<T>({job, Factor::solution, job.vh, as_input(parts), job.x, job.cols, k, k}, 1,
                    queue);
}

template <class T>
void launch_solution(const Job& job, Queue queue) {
  if (job.method == Method::columns) {
    for_each_team<TeamKind::group>(Columns<T>{job}, job.batch * job.sides, job.shape, queue);
  } else if (job.method == Method::products) {
    launch_products<T>(job, queue);
  } else {
    const int k = job.values();
    launch_product<T>(
        {job, Factor::inverse, job.vh, as_input(transposed(job.u)), job.x, job.cols, k, k}, 1,
        queue);
  }
}

}  // namespace

template <Target Where, class T>
void start(const Job& job, Queue queue) {
  for_each_team<TeamKind::group>(RecomputeOverflowed<T>{job}, job.batch, job.overflow_shape, queue);
  if (job.sides > 0) launch_solution<T>(job, queue);
  for_each_place(Rank<Real<T>>{job}, job.batch, 1, 0, queue);
}

}  // namespace shoal::least_squares

SHOAL_LAUNCH_BY_DTYPE(least_squares::Job);
