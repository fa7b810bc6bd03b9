#include "sparse/cpu/rows.hpp"

#include "platform/cpu/thread_pool.hpp"
#include "shoal/threads.hpp"
#include "sparse/cpu/products.hpp"
#include "sparse/cpu/simd_jobs.hpp"

namespace shoal::sparse {

void sum_rows(const Matrices& a, const Operands& dense) {
  if (a.rows == 0 || dense.sides == 0) return;
  const auto rows = static_cast<double>(a.rows);
  const double chunks = (static_cast<double>(a.entries) + rows) * dense.sides / terms_of_a_chunk;
  const auto band_rows = static_cast<std::int64_t>(std::clamp(rows / chunks, 1.0, rows));
  const std::int64_t bands = (a.rows - 1) / band_rows + 1;
  with_types(a, [&]<class T, class Index>() {
    const auto sum_bands = [&](int, std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        const std::int64_t first = index % bands * band_rows;
        const Band band{index / bands, first, std::min(band_rows, a.rows - first)};
        for_blocks<T>(a, dense, dense.y,
                      [&]<class Shape>(Shape, std::int64_t first_side, std::int64_t end_side) {
                        if constexpr (Shape::template is_wide<T> || Shape::is_vector) {
                          simd::launch<T>(simd::instruction_set(),
                                          simd::SparseRowsJob{&a, &dense, band, Shape::is_vector},
                                          {first_side, end_side});
                        } else {
                          sum_band<T, Index, Shape>(a, dense, band, first_side, end_side);
                        }
                      });
      }
    };
    cpu::parallel_for(a.batch * bands, static_cast<std::int64_t>(1 / chunks), cpu_threads(),
                      sum_bands);
  });
}

}  // namespace shoal::sparse
