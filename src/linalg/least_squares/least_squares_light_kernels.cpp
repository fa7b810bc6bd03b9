// From a thin svd to the rank, and to the solution or the pseudoinverse.
#include "core/dispatch.hpp"
#include "linalg/blocks/spread.hpp"
#include "linalg/least_squares/columns.hpp"
#include "linalg/least_squares/products.hpp"

namespace shoal::least_squares {
namespace {

template <class R>
struct Rank {
  static constexpr int max_registers = 32;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t /*place*/) const {
    const Spectrum<R> spectrum(job, item);
    if (job.rank.data != nullptr) {
      matrix_of<std::int32_t>(job.rank, item)(0, 0) = spectrum.rank(job.values());
    }
    // The svd has no complaint about a norm that overflows, but x is NaN.
    if (job.info != nullptr && spectrum.largest() > Limits<R>::largest) {
      job.info[item] = info_not_finite;
    }
  }
};

template <class T>
void launch_product(const Product<T>& product, int segments, Queue queue) {
  const Job& job = product.job;
  const std::int64_t tiles =
      std::int64_t{Product<T>::tiles_in(product.rows)} * Product<T>::tiles_in(job.sides);
  for_each_place(product, job.batch, tiles * segments,
                 sizeof(T) * 2 * Product<T>::tile * product.segment_length, queue);
}

template <class T>
void launch_products(const Job& job, Queue queue) {
  const int k = job.values();
  const std::int64_t entries = std::int64_t{k} * job.sides;
  const Output parts{job.workspace, entries * job.segments, job.sides, 1};
  launch_product<T>({job, Factor::projection, job.u, job.b, parts, k, job.rows, job.segment_rows},
                    job.segments, queue);
  if (job.segments > 1) {
    for_each_group(SegmentSum<T>{parts, entries, job.segments}, job.batch * entries, job.shape,
                   queue);
  }
  launch_product<T>({job, Factor::solution, job.vh, as_input(parts), job.x, job.cols, k, k}, 1,
                    queue);
}

}  // namespace

template <Target Where>
void Kernels<Where>::launch(const Job& job, Queue queue) {
  with_scalar(job.dtype, [&]<class T>() {
    if (job.rank.data != nullptr || job.info != nullptr) {
      for_each_place(Rank<Real<T>>{job}, job.batch, 1, 0, queue);
    }
    if (job.sides == 0) return;
    if (job.method == Method::columns) {
      for_each_group(Columns<T>{job}, job.batch * job.sides, job.shape, queue);
    } else if (job.method == Method::products) {
      launch_products<T>(job, queue);
    } else {
      const int k = job.values();
      launch_product<T>(
          {job, Factor::inverse, job.vh, as_input(transposed(job.u)), job.x, job.cols, k, k}, 1,
          queue);
    }
  });
}

template struct Kernels<this_target>;

}  // namespace shoal::least_squares
