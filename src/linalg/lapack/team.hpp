// A team of one thread whose products are BLAS's. With it, an algorithm that is written in the
// steps of team/workers.hpp serves a LAPACK route as it is.
#pragma once

#include <type_traits>

#include "linalg/lapack/blas.hpp"
#include "linalg/lapack/plan.hpp"
#include "team/workers.hpp"

namespace shoal::lapack {

template <class T>
struct BlasTeam : LaneTeam {
  const external::LapackRoutines<T>* routines;
  T* left;
  T* right;
  T* product;
};

template <class T>
using BlasWorkers = OneTeam<BlasTeam<T>>;

/// What a solver keeps to make its workers.
template <class T>
class Products {
 public:
  /// No factor or product has more than so many `entries`.
  Products(const external::LapackRoutines<T>& routines, const Problem& problem,
           std::int64_t entries)
      : routines_(&routines), entries_(entries) {
    if (routines.multiply == nullptr) fail_without(problem, "gemm");
    require_indexable(problem, static_cast<double>(entries));
  }

  BlasWorkers<T> lay_out(Scratch& scratch) const {
    const auto room = [&] { return scratch.take<T>(entries_); };
    return {{{}, routines_, room(), room(), room()}};
  }

 private:
  const external::LapackRoutines<T>* routines_;
  std::int64_t entries_;
};

/// A column-major array whose rows are spread over the sets of the cache.
template <class T>
MatrixView<T, Memory::device> take_view(Scratch& scratch, Int rows, Int cols) {
  const std::int64_t stride = rows + (rows * sizeof(T) % 512 == 0 ? 64 / sizeof(T) : 0);
  return {scratch.take<T>(stride * cols), stride};
}

template <class T>
Matrix<T> as_matrix(const MatrixView<T, Memory::device>& a, Int rows, Int cols) {
  return {{reinterpret_cast<Real<T>*>(a.data), rows, cols, 1, a.col_stride}};
}

template <class T>
Matrix<T> as_matrix(const StridedView<T>& a, Int rows, Int cols) {
  return {{reinterpret_cast<Real<T>*>(a.data), rows, cols, a.row_stride, a.col_stride}};
}

/// A view where it lies, if BLAS can step through it. Any other function of (i, j) fills `room`.
template <class T, class Entry>
ConstMatrix<T> as_factor(const Entry& entry, Int rows, Int cols, T* room) {
  if constexpr (requires { as_matrix<T>(entry, rows, cols); }) {
    if (const Matrix<T> view = as_matrix<T>(entry, rows, cols); layout_of(view)) return view;
  }
  const MatrixView<T, Memory::device> filled{room, rows};
  for (Int j = 0; j < cols; ++j) {
    for (Int i = 0; i < rows; ++i) filled(i, j) = entry(i, j);
  }
  return columns(room, rows, cols);
}

/// The step of team/workers.hpp. Algorithms find this overload by the type of their workers.
template <class T, class Shape = void, class A, class B, class Store, class Start = Zeros<T>>
unsigned multiply(BlasWorkers<T>& workers, ProductSizes sizes, const A& a, const B& b,
                  const Store& store, const Start& start = {}) {
  const BlasTeam<T>& team = workers.team;
  const MatrixView<T, Memory::device> product{team.product, sizes.rows};
  multiply_into(*team.routines, as_factor(a, sizes.rows, sizes.depth, team.left),
                as_factor(b, sizes.depth, sizes.cols, team.right),
                as_matrix(product, sizes.rows, sizes.cols));
  if constexpr (std::is_same_v<Start, Zeros<T>>) {
    return update(workers, sizes.rows, sizes.cols, false, product, store);
  } else {
    return update(
        workers, sizes.rows, sizes.cols, false,
        [&](int i, int j) -> T { return product(i, j) + start(i, j); }, store);
  }
}

/// `plan_with` for a solver that has Products, after the LAPACK plan of its `first` stage.
template <template <class> class Typed>
Plan plan_products_after(const Plan& first, const Problem& problem) {
  Plan whole = plan_with<Typed>(problem);
  whole.kernel = std::string(name(first.problem.operation)) + ": " + first.kernel + "; " +
                 std::string(name(problem.operation)) + ": products by " + whole.kernel;
  return whole;
}

}  // namespace shoal::lapack
