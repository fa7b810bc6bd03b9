#include "sparse/cpu/scatter.hpp"

#include <cstring>

#include "platform/cpu/thread_pool.hpp"
#include "shoal/threads.hpp"
#include "sparse/cpu/products.hpp"
#include "sparse/cpu/simd_jobs.hpp"
#include "sparse/stage.hpp"

namespace shoal::sparse {
namespace {

/// Threads that share a matrix each read all of its indices, which only so many columns of x repay.
constexpr int sides_of_a_thread = 16;
/// From so many columns, long sums cost more than a pass that shows them to be needless.
constexpr int sides_to_count = 8;

/// Sets `to` to `entry(row, side)` in the band's rows.
template <class T, class Entry>
void assign(const Matrices& a, int sides, const Output& to, Band band, const Entry& entry) {
  const Values<T, void> values(to, band.item, a.format);
  const std::int64_t end = band.end();
  if (sides == 1) {
    for (std::int64_t row = band.first; row < end; ++row) values.set(row, 0, entry(row, 0));
    return;
  }
  for (std::int64_t row = band.first; row < end; ++row) {
    for (std::int64_t side = 0; side < sides; ++side) values.set(row, side, entry(row, side));
  }
}

template <class T, class S, class Index>
void multiply(const Matrices& a, const Operands& dense, const Output& sums, Band band) {
  const Values<S, void> found(sums, band.item, a.format);
  if (sums.row_stride == dense.sides && (sums.col_stride == 1 || dense.sides == 1)) {
    std::memset(found.address(band.first, 0), 0, sizeof(S) * dense.sides * band.count);
  } else {
    assign<S>(a, dense.sides, sums, band, [](std::int64_t, std::int64_t) { return S{0}; });
  }
  for_blocks<T>(
      a, dense, sums, [&]<class Shape>(Shape, std::int64_t first_side, std::int64_t end_side) {
        if constexpr (Shape::template is_wide<T>) {
          const simd::SparseScatterJob job{&a, &dense, band, &sums, !std::is_same_v<T, S>};
          simd::launch<T>(simd::instruction_set(), job, {first_side, end_side});
        } else {
          add_terms<T, S, Index, Shape>(a, dense, sums, band, first_side, end_side);
        }
      });
  if constexpr (!std::is_same_v<T, S>) {
    assign<T>(a, dense.sides, dense.y, band, [found](std::int64_t row, std::int64_t side) {
      return converted<Sum<T>>(found(row, side));
    });
  }
}

/// Whether every row is a short sum, which saves the long `sums`. It counts in their place.
template <class Index>
bool has_short_rows(const Matrices& a, const Output& sums, std::int64_t item) {
  auto* const counts = static_cast<std::uint16_t*>(advanced(sums, long_sum_bytes(a), item).data);
  std::fill_n(counts, a.rows, 0);
  const StridedView<const Index> rows = matrix_of<const Index>(a.row, item);
  for (std::int64_t p = 0; p < a.entries; ++p) {
    const std::int64_t row = rows.data[p * rows.row_stride];
    if (is_below(row, a.rows) && ++counts[row] > longest_short_sum) return false;
  }
  return true;
}

}  // namespace

void scatter_in_order(const Matrices& a, const Operands& dense, const Output& sums) {
  if (a.batch == 0 || a.rows == 0 || dense.sides == 0) return;
  const double chunks = static_cast<double>(a.entries + a.rows) * dense.sides / terms_of_a_chunk;
  const std::int64_t useful_parts = chunks < 2 ? 1 : dense.sides / sides_of_a_thread;
  const auto parts =
      static_cast<int>(std::max<std::int64_t>(std::min(cpu_threads() / a.batch, useful_parts), 1));
  const std::int64_t part_rows = (a.rows - 1) / parts + 1;
  with_types(a, [&]<class T, class Index>() {
    const auto multiply_matrix = [&](std::int64_t item) {
      auto* multiply_band = multiply<T, LongSum<T>, Index>;
      Output own_sums = sums;
      if constexpr (!is_narrow_v<T>) {
        if (sums.data == dense.y.data ||
            (dense.sides >= sides_to_count && has_short_rows<Index>(a, sums, item))) {
          multiply_band = multiply<T, T, Index>;
          own_sums = dense.y;
        }
      }
      if (parts == 1) return multiply_band(a, dense, own_sums, {item, 0, a.rows});
      cpu::parallel_for(a.rows, part_rows, parts, [&](int, std::int64_t begin, std::int64_t end) {
        multiply_band(a, dense, own_sums, {item, begin, end - begin});
      });
    };
    cpu::parallel_for(a.batch, static_cast<std::int64_t>(1 / chunks), cpu_threads(),
                      [&](int, std::int64_t begin, std::int64_t end) {
                        for (std::int64_t item = begin; item < end; ++item) multiply_matrix(item);
                      });
  });
}

}  // namespace shoal::sparse
