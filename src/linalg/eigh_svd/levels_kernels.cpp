#include "linalg/blocked/kernel.hpp"
#include "linalg/blocked/squares.hpp"
#include "linalg/eigh_svd/divide.hpp"
#include "linalg/eigh_svd/finish.hpp"
#include "linalg/eigh_svd/node.hpp"
#include "team/tile_product.hpp"

namespace shoal::eigh_svd {
namespace {

template <concepts::Team Team, class From, class To>
SHOAL_DEVICE void copy_scanned(const Team& team, const From& from, const To& to, int count) {
  for_lanes(team, 0, count, [&](int i) {
    const auto pole = from.poles()[i];
    const auto ends = from.ends()[i];
    const int column = from.columns()[i];
    to.poles()[i] = pole;
    to.ends()[i] = ends;
    to.columns()[i] = column;
  });
}

/// Writes rows [begin, end) of column j of a merge's matrix, before its rotations. A deflated
/// column is the identity's.
template <Form Kind, concepts::Team Team, class R, class Column>
SHOAL_DEVICE void write_vector(const Node<R>& node, int j, int begin, int end, bool left,
                               const Column& column) {
  const MergeArrays<R>& arrays = node.arrays;
  const int index = arrays.poles_of_columns()[j];
  const Root<R> root = arrays.roots()[larger(index, 0)];
  const R gain = arrays.gains()[larger(index, 0)];
  pipelined<Team, deep_depth<Team>>(
      begin, end, 1,
      [&](int i) {
        const int k = arrays.poles_of_columns()[i];
        return Pair<int, Pole<R>>{k, arrays.poles()[larger(k, 0)]};
      },
      [&](int i, const Pair<int, Pole<R>>& row) {
        column(i) = index < 0 || row.first < 0
                        ? static_cast<R>(i == j)
                        : vector_entry<Kind>(row.second, row.first == 0, root, left) * gain;
      });
}

/// Multiplies a column by a merge's rotations, last first. A rotation shares a row with none but
/// its neighbours, so only that entry cannot be loaded ahead.
template <concepts::Team Team, class R, class Column>
SHOAL_DEVICE void undo_deflations(const MergeArrays<R>& arrays, int skipped, const Column& column) {
  struct Loaded {
    Deflation<R> deflation;
    R kept;
    R deflated;
  };
  const int count = arrays.merges()[0].rotations;
  int carried_row = -1;
  R carried = 0;
  pipelined<Team>(
      0, count - skipped, 1,
      [&](int done) {
        const Deflation<R> deflation = arrays.deflations()[count - 1 - done];
        return Loaded{deflation, column(deflation.kept), column(deflation.deflated)};
      },
      [&](int, const Loaded& loaded) {
        const Deflation<R>& deflation = loaded.deflation;
        R kept = deflation.kept == carried_row ? carried : loaded.kept;
        carried = loaded.deflated;
        carried_row = deflation.deflated;
        deflation.rotation.apply(carried, kept);
        column(deflation.kept) = kept;
        column(carried_row) = carried;
      });
}

}  // namespace

template <Form Kind>
template <class R, concepts::Team Team>
SHOAL_DEVICE void SolveLeaves<Kind>::run(const Team& team, std::int64_t item, int part,
                                         std::byte* on_chip) const {
  // Both sides find the same values, bit for bit.
  const bool is_left = part >> this->depth != 0;
  const Node<R> node = node_of<R>(*this, item, nth_span(part, this->leaves(), this->depth));
  const int cols = node.cols;
  const MergeArrays<R> own(on_chip + arrays, cols);
  const Basis<MatrixView<R, Memory::on_chip>> basis{{reinterpret_cast<R*>(on_chip), stride},
                                                    stride > 0 ? cols : 0,
                                                    is_left,
                                                    reinterpret_cast<Packet<R>*>(on_chip + strip)};
  const auto joint = [&](int k) {
    return k >= 0 && k < this->n - 1 ? coupling.view<R>(item)(k, 0) : 0;
  };
  for_lanes(team, 0, cols, [&](int j) {
    const R torn = Kind == Form::tridiagonal && j == 0 ? std::fabs(joint(node.first - 1)) : 0;
    own.diagonal()[j] = diagonal.view<R>(item)(node.first + j, 0) - torn;
    own.coupling()[j] = joint(node.first + j);
  });
  for_lanes(team, 0, cols * stride,
            [&](int k) { basis.matrix.data[k] = static_cast<R>(k % (stride + 1) == 0); });
  team.sync();
  const bool converged = divide_and_conquer<Kind>(team, own, cols, basis, this->step_limit,
                                                  cols == node.span.end ? Part::inner : Part::last);
  const StridedView<R> vectors = (is_left ? left : right).template view<R>(item);
  for_lanes(team, 0, basis.rows * cols, [&](int k) {
    vectors(node.first + k % cols, node.first + k / cols) = basis.matrix(k % cols, k / cols);
  });
  if (is_left) return;
  if (!converged && team.rank() == 0) this->failed[item] = 1;
  for_lanes(team, 0, cols, [&](int j) {
    node.arrays.diagonal()[j] = own.diagonal()[j];
    node.arrays.coupling()[j] = own.coupling()[j];
    node.arrays.values()[j] = own.values()[j];
    node.arrays.ends()[j] = own.ends()[j];
  });
}

template <Form Kind>
template <class R, concepts::Team Team>
SHOAL_DEVICE void Deflate<Kind>::run(const Team& team, std::int64_t item, int part,
                                     std::byte* on_chip) const {
  const Node<R> node = node_of<R>(*this, item, nth_span(part, this->leaves(), this->depth));
  const MergeArrays<R>& arrays = node.arrays;
  for_lanes(team, 0, node.cols, [&](int j) { arrays.poles_of_columns()[j] = -1; });
  // After a failure the values may not sort, so the later steps get an empty merge.
  if (this->failed[item] != 0) {
    if (team.rank() == 0) arrays.merges()[0] = {};
    return;
  }
  const ScannedArrays<R> scanned(node, on_chip, staged);
  copy_scanned(team, arrays, scanned, node.cols);
  team.sync();
  if (team.rank() == 0) Deflator<Kind, R, ScannedArrays<R>>(scanned, node.span).run(node.cols);
  team.sync();
  copy_scanned(team, scanned, arrays, node.cols);
  for_lanes(team, 0, arrays.merges()[0].poles,
            [&](int k) { arrays.poles_of_columns()[scanned.columns()[k]] = k; });
}

template <Form Kind>
template <class R, concepts::Team Team>
SHOAL_DEVICE void SumOverPoles<Kind>::run(const Team& team, std::int64_t item, int part,
                                          std::byte* /*on_chip*/) const {
  const auto lanes = nearby(team);
  SHOAL_UNROLL(1)
  for (int j = part * indices + team.rank() / lanes.size();
       j < smaller((part + 1) * indices, this->n); j += team.size() / lanes.size()) {
    const Node<R> node = node_of<R>(*this, item, span_of(j, this->leaves(), this->depth));
    const MergeArrays<R>& arrays = node.arrays;
    const int index = j - node.first;
    if (sum == Sum::order) {
      const int place =
          place_in_order<Kind == Form::bidiagonal>(lanes, arrays.values(), this->n, j);
      if (lanes.rank() != 0) continue;
      values.view<R>(item)(place, 0) = arrays.values()[j];
      order.view<std::int32_t>(item)(place, 0) = j;
    } else if (sum == Sum::place) {
      if (index < node.span.end - null_columns(Kind))
        place_pole<Kind>(lanes, arrays, node.span, index);
    } else if (const int poles = arrays.merges()[0].poles; index < poles) {
      if (sum == Sum::root) {
        const bool converged =
            solve_for_value<Kind>(lanes, arrays, 0, poles, index, this->step_limit);
        if (!converged && lanes.rank() == 0) this->failed[item] = 1;
      } else if (sum == Sum::weight) {
        refit_weight<Kind>(lanes, arrays, 0, poles, index);
      } else {
        measure_vector<Kind>(lanes, arrays, 0, poles, index, sum == Sum::left_vector);
      }
    }
  }
}

template <Form Kind>
template <class R, concepts::Team Team>
SHOAL_DEVICE void FormMerges<Kind>::run(const Team& team, std::int64_t item, int part,
                                        std::byte* /*on_chip*/) const {
  const int across = (this->n + cols - 1) / cols;
  const int first = part % across * cols;
  const int top = part / across * rows;
  for_lanes(team, first, smaller(first + cols, this->n), [&](int j) {
    const Node<R> node = node_of<R>(*this, item, span_of(j, this->leaves(), this->depth));
    const auto column = [&](int i) -> R& { return to.view<R>(item)(node.first + i, j); };
    write_vector<Kind, Team>(node, j - node.first, top, smaller(top + rows, node.cols), left,
                             column);
    if (rotates) undo_deflations<Team>(node.arrays, skipped_rotations(Kind, left), column);
  });
}

template <class R, concepts::Team Team>
SHOAL_DEVICE void MultiplyMerges::run(const Team& team, std::int64_t item, int part,
                                      std::byte* on_chip) const {
  using Tile = TileProduct<R, lanes>;
  const int half = part / (down * across);
  const Span span = nth_span(half / 2, leaves, depth);
  const int end = smaller(span.end, to.rows);
  const int first = half % 2 == 0 ? span.begin : span.middle;
  const int last = half % 2 == 0 ? span.middle : end;
  const int row = first + part % down * Tile::rows;
  const int col = span.begin + part / down % across * Tile::cols;
  if (row >= last || col >= end) return;
  const auto left = vectors.view<R>(item);
  const auto right = merges.view<R>(item);
  Tile::multiply(
      team, on_chip,
      Factor{[&](int i, int k) { return left(row + i, first + k); }, last - row, false},
      Factor{[&](int j, int k) { return right(first + k, col + j); }, end - col, false},
      last - first, [](int, int) { return R{0}; },
      [&](int i, int j, R sum, R) { to.view<R>(item)(row + i, col + j) = sum; });
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void SortVectors::run(const Team& team, std::int64_t item, int part,
                                   std::byte* on_chip) const {
  using R = Real<T>;
  const blocked::Square<R, Team> square(team, part, on_chip, to.rows, to.cols);
  square.load(false, [&](int i, int k) {
    if (larger(i, k) >= from.rows) return static_cast<R>(i == k);
    return from.view<R>(item)(i, order.view<std::int32_t>(item)(k, 0));
  });
  square.store(to.by_rows(), [&](int i, int k, R value) { to.view<T>(item)(i, k) = value; });
}

}  // namespace shoal::eigh_svd

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::SolveLeaves<eigh_svd::Form::tridiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::SolveLeaves<eigh_svd::Form::bidiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::Deflate<eigh_svd::Form::tridiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::Deflate<eigh_svd::Form::bidiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::SumOverPoles<eigh_svd::Form::tridiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::SumOverPoles<eigh_svd::Form::bidiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::FormMerges<eigh_svd::Form::tridiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::FormMerges<eigh_svd::Form::bidiagonal>>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::MultiplyMerges>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eigh_svd::SortVectors>);
