#include "linalg/blocked/kernel.hpp"
#include "linalg/reduction/completion.hpp"
#include "linalg/reduction/pass.hpp"

namespace shoal::reduction {
namespace {

template <class T, concepts::Team Team>
SHOAL_DEVICE void store_reflector(const Team& team, const Destination& destination,
                                  const PassReflector<T>& v, std::int64_t item, int block) {
  const LineView<T> line(destination.line, item);
  const int begin = destination.first + block * Destination::block_rows;
  for_lanes(team, begin, smaller(begin + Destination::block_rows, v.end), [&](int i) {
    const T entry = v.entry(i, v.load(i));
    if (i >= v.head) line.set(i, i == v.head ? T{v.found.beta} : entry);
    for (const Matrices& to : destination.whole) {
      if (to.rows > 0) to.view<T>(item).data[i] = entry;
    }
  });
  if (block == 0 && team.rank() == 0) *destination.tau.view<T>(item).data = v.found.tau;
}

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void Pass::run(const Team& team, std::int64_t item, int part,
                            std::byte* on_chip) const {
  const PassReflector<T> v = PassReflector<T>::of(team, *this, item);
  int which = 0;
  for (; which < submatrix_count && part >= submatrices[which].down * submatrices[which].across;
       ++which) {
    part -= submatrices[which].down * submatrices[which].across;
  }
  if (which == submatrix_count) {
    store_reflector(team, destination, v, item, part);
    return;
  }
  const Tile<T, Team> tile(team, *this, submatrices[which], which == 0, item, part, on_chip);
  const T share = tile.multiply(v, upwards);
  if (which > 0 || overlaps.rows == 0) return;
  const T overlap = scalar_sum(team, share);
  if (team.rank() == 0) overlaps.view<T>(item)(0, part) = overlap;
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void Completion::run(const Team& team, std::int64_t item, int part,
                                  std::byte* on_chip) const {
  const bool has_line = part < squares.cols;
  const CompletionRows<T, Team> rows(team, *this, products[has_line ? 0 : 1], item,
                                     has_line ? part : part - squares.cols, on_chip);
  rows.weigh(has_line && overlaps.rows > 0);
  if (has_line) {
    rows.prepare(0, [old = LineView<T>(line, item)](int i) { return old.get(i); });
  } else {
    rows.combine(0, [](int) { return T{0}; }, [](int, T) {});
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void CopyDiagonals::run(const Team& team, std::int64_t item, int part,
                                     std::byte* /*on_chip*/) const {
  const StridedView<T> matrix = a.view<T>(item);
  for_lanes(team, part * lanes, smaller((part + 1) * lanes, a.cols), [&](int k) {
    const Real<T> entry = real(matrix(k, k));
    matrix(k, k) = T{entry};
    diagonal.view<Real<T>>(item)(k, 0) = entry;
    if (k + 1 < a.cols) subdiagonal.view<Real<T>>(item)(k, 0) = real(matrix(k + 1, k));
  });
}

}  // namespace shoal::reduction

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<reduction::Pass>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<reduction::Completion>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<reduction::CopyDiagonals>);
