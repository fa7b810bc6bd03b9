#include "linalg/blocked/kernel.hpp"
#include "linalg/blocked/product_job.hpp"
#include "team/tile_product.hpp"

namespace shoal::blocked {

template <int Lanes>
template <class T, concepts::Team Team>
SHOAL_DEVICE void GemmJob<Lanes>::run(const Team& team, std::int64_t item, int part,
                                      std::byte* on_chip) const {
  using Tile = TileProduct<T, Lanes>;
  const int down = (c.rows + Tile::rows - 1) / Tile::rows;
  const int slice = part % slices;
  const int length = (a.cols + slices - 1) / slices;
  const int first = slice * length;
  part /= slices;
  const int row = part % down * Tile::rows;
  const int col = part / down * Tile::cols;
  const auto left = a.reader<T>(item);
  const auto right = b.reader<T>(item);
  StridedView<T> result = c.view<T>(item);
  result.data += slice * larger(c.rows * c.at.row_stride, c.cols * c.at.col_stride);
  const auto weight = static_cast<Real<T>>(alpha);
  const auto kept = static_cast<Real<T>>(beta);
  Tile::multiply(
      team, on_chip,
      Factor{[&](int i, int k) { return left(row + i, first + k); }, c.rows - row, a.by_rows()},
      Factor{[&](int j, int k) { return right(first + k, col + j); }, c.cols - col, !b.by_rows()},
      smaller(length, a.cols - first),
      [&](int i, int j) { return kept == 0 ? T{0} : result(row + i, col + j); },
      [&](int i, int j, T sum, T old) { result(row + i, col + j) = weight * sum + kept * old; });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void SliceSum::run(const Team& team, std::int64_t item, int part,
                                std::byte* /*on_chip*/) const {
  for_lanes(team, part * lanes, smaller((part + 1) * lanes, c.rows * c.cols), [&](int index) {
    const int i = index % c.rows;
    T sum{0};
    pipelined<Team, deep_depth<Team>>(
        index / c.rows, results.cols, c.cols, [&](int j) { return results.view<T>(item)(i, j); },
        [&](int, T value) { sum = sum + value; });
    c.view<T>(item)(i, index / c.rows) = sum;
  });
}

}  // namespace shoal::blocked

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::SliceSum>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::GemmJob<blocked::narrow_product_lanes>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<blocked::GemmJob<blocked::wide_product_lanes>>);
