#include "linalg/blocked/product.hpp"

#include <algorithm>

#include "linalg/blocked/blas.hpp"
#include "linalg/blocked/product_job.hpp"
#include "team/tile_shape.hpp"

namespace shoal::blocked {
namespace {

template <int Lanes>
void launch_tiles(const Schedule& schedule, const Gemm& product) {
  const TileShape tile{Lanes, size_of(product.c.dtype)};
  const std::int64_t tiles = std::int64_t{divide_up(product.c.rows, TileShape::rows)} *
                             divide_up(product.c.cols, tile.cols());
  schedule.launch(GemmJob<Lanes>{product}, product.c.dtype,
                  {tiles * product.slices, Lanes, tile.on_chip_bytes()});
}

/// A tile's long side goes along the long side of a thin c, or else along its contiguous one.
void launch_own(const Schedule& schedule, Gemm product) {
  const auto [alpha, a, b, beta, c, slices] = product;
  const bool thin = std::min(c.rows, c.cols) <= narrow_product_lanes / 2;
  if (thin ? c.rows < c.cols : c.by_rows()) {
    product = {alpha, b.transpose(), a.transpose(), beta, c.transpose(), slices};
  }
  (thin ? launch_tiles<narrow_product_lanes> : launch_tiles<wide_product_lanes>)(schedule, product);
}

/// A small product takes as long as one tile, so its inner dimension decides. hipBLAS has never
/// been timed.
bool blas_pays(const Schedule& schedule, const Matrices& a, const Matrices& c) {
  const Tuning& tuning = schedule.tuning;
  const double depth = a.cols * (is_complex(c.dtype) ? 4.0 : 1.0);
  const double work = depth * static_cast<double>(schedule.batch) * c.rows * c.cols;
  return tuning.uses_blas && schedule.device.platform == Platform::cuda &&
         (work > tuning.blas_work ||
          depth * (is_single_precision(c.dtype) ? 1 : 2) > tuning.blas_depth);
}

/// For one matrix, slices of equal length are a batch. The terms after the last are left out.
bool multiply_slices_by_blas(const Schedule& schedule, Gemm product) {
  auto& [alpha, a, b, beta, c, slices] = product;
  if (schedule.batch > 1 || !blas_pays(schedule, a, c) ||
      std::min(c.rows, c.cols) < TileShape::rows)
    return false;
  a.cols = b.rows = a.cols / slices;
  a.at.batch_stride = a.cols * a.at.col_stride;
  b.at.batch_stride = b.rows * b.at.row_stride;
  c.at.batch_stride = c.cols * c.at.col_stride;
  Schedule batch = schedule;
  batch.batch = slices;
  return multiply_by_blas(batch, product);
}

}  // namespace

void multiply(const Schedule& schedule, double alpha, const Matrices& a, const Matrices& b,
              double beta, const Matrices& c) {
  if (c.empty() || (a.cols == 0 && beta == 1)) return;
  if (blas_pays(schedule, a, c) && multiply_by_blas(schedule, {alpha, a, b, beta, c})) return;
  launch_own(schedule, {alpha, a, b, beta, c});
}

void multiply_long(const Schedule& schedule, const Matrices& a, const Matrices& b,
                   const Matrices& c, const Matrices& spare) {
  constexpr int enough_blocks = 256;
  const std::int64_t tiles =
      schedule.batch * divide_up(c.rows, TileShape::rows) * divide_up(c.cols, TileShape::rows);
  const int wanted = divide_up(enough_blocks, tiles);
  const int slices = std::min({wanted, 2 * a.cols / schedule.tuning.segment, spare.cols / c.cols});
  if (slices < 2) {
    multiply(schedule, 1, a, b, 0, c);
    return;
  }
  const Gemm sliced{1, a, b, 0, spare.col_range(0, c.cols), slices};
  const bool by_blas = multiply_slices_by_blas(schedule, sliced);
  if (!by_blas) launch_own(schedule, sliced);
  schedule.launch(SliceSum{spare.col_range(0, slices * c.cols), c}, c.dtype,
                  {divide_up(std::int64_t{c.rows} * c.cols, SliceSum::lanes), SliceSum::lanes});
  const int done = a.cols / slices * slices;
  if (by_blas) multiply(schedule, 1, a.from(0, done), b.from(done, 0), 1, c);
}

}  // namespace shoal::blocked
