#include "group/padding.hpp"

namespace shoal::group {
namespace {

Padding of_eigh(const Options& options, Fill second) {
  return {
      {Fill::zeros, second}, {Take::kept_rows, Take::kept_columns}, 0, options.vectors ? 1 : -1};
}

/// Zeros would not do: they could not be told from A's own null space.
Padding of_svd(const Options& options) {
  if (!options.vectors) return {{Fill::peak}, {Take::kept_rows}, 0};
  return {{Fill::peak}, {Take::kept_columns, Take::kept_rows, Take::kept_rows}, 1, 0};
}

std::optional<Padding> of_a_square(const Problem& problem) {
  using enum Operation;
  const Options& options = problem.options;
  const Fill triangle = options.upper ? Fill::upper_peak : Fill::lower_peak;
  switch (problem.operation) {
    case eig:
    case schur:
    case hessenberg:
    case expm:
    case solve_discrete_lyapunov:
      return Padding{};
    case eigh:
      return of_eigh(options, Fill::zeros);
    case generalized_eigh:
      return of_eigh(options, triangle);
    case cholesky:
    case cho_solve:
    case solve_triangular:
    case ldl_factor:
    case powmh:
      return Padding{{triangle}};
    case sqrtm:
    case logm:
      return Padding{{options.hermitian ? triangle : Fill::peak}};
    case lu_factor:
      return Padding{{Fill::peak}, {Take::corner, Take::pivots}};
    case lu_solve:
      return Padding{{Fill::peak, Fill::pivots}};
    case ldl_solve:
      return Padding{{Fill::lower_peak, Fill::ldl_pivots}};
    case solve:
    case inv:
      return Padding{{Fill::peak}};
    case det:
    case slogdet:
      return Padding{{Fill::ones}};
    case polar:
      // A rotation is made by negating the smallest singular value, which has to be A's.
      return options.proper ? std::nullopt : std::optional(Padding{{Fill::peak}});
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Padding> padding_of(const Problem& problem) {
  const Options& options = problem.options;
  const bool is_square = problem.rows == problem.cols;
  if (options.factors || options.pivoting || options.permutation || options.from_one) return {};
  if (problem.operation == Operation::qr) return Padding{};
  // The columns that complete a factor could lie in the padding.
  if (problem.operation == Operation::svd && (is_square || !options.full || !options.vectors))
    return of_svd(options);
  return is_square ? of_a_square(problem) : std::nullopt;
}

}  // namespace shoal::group
