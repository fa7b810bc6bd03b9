#include "linalg/blocks/tile_product.hpp"
#include "linalg/large/kernel.hpp"
#include "linalg/large/product_job.hpp"

namespace shoal::large {

template <int Lanes>
template <class T, class Team>
SHOAL_DEVICE void ProductJob<Lanes>::run(const Team& team, std::int64_t item, int part,
                                         std::byte* on_chip) const {
  using Tile = TileProduct<T, Lanes>;
  const int down = (c.rows + Tile::rows - 1) / Tile::rows;
  const int row = part % down * Tile::rows;
  const int col = part / down * Tile::cols;
  const auto left = a.reader<T>(item);
  const auto right = b.reader<T>(item);
  const StridedView<T> result = c.view<T>(item);
  const auto weight = static_cast<Real<T>>(alpha);
  const auto kept = static_cast<Real<T>>(beta);
  Tile::multiply(
      team, on_chip,
      Factor{[&](int i, int k) { return left(row + i, k); }, c.rows - row, a.by_rows()},
      Factor{[&](int j, int k) { return right(k, col + j); }, c.cols - col, !b.by_rows()}, a.cols,
      [&](int i, int j) { return kept == 0 ? T{0} : result(row + i, col + j); },
      [&](int i, int j, T sum, T old) { result(row + i, col + j) = weight * sum + kept * old; });
}

template struct Launcher<this_target, ProductJob<narrow_product_lanes>>;
template struct Launcher<this_target, ProductJob<wide_product_lanes>>;

}  // namespace shoal::large
