// The last stage on every route: the outputs that need only to be scaled back, and failures.
#pragma once

#include "linalg/eig/back_substitution.hpp"
#include "linalg/eig/job.hpp"
#include "team/transfer.hpp"

namespace shoal::eig {

template <concepts::Team Team, class T>
struct Results {
  using C = ComplexOf<T>;

  const Team& team;
  const Request& request;
  std::int64_t item;
  int n;
  int exponent;  ///< of the power of two that undoes the scaling

  /// Writes H, or the packed reflectors and tau, from what `reduce_to_hessenberg` leaves. `out` is
  /// `request.form`, or a column-major view of its memory.
  template <class View>
  SHOAL_DEVICE void store_hessenberg(const View& a, const T* tau, const StridedView<T>& out) const {
    store(team, out, n, [&](int i, int j) {
      if (i <= j + 1) return times_power_of_two(a(i, j), exponent);
      return request.options.packed ? a(i, j) : T{0};
    });
    if (request.options.packed) {
      for_lanes(team, 0, n - 1, [&](int k) { matrix_of<T>(request.values, item)(k, 0) = tau[k]; });
    }
  }

  template <class View>
  SHOAL_DEVICE void store_schur_form(const View& t) const {
    store(team, matrix_of<T>(request.form, item), n,
          [&](int i, int j) { return i <= j + 1 ? times_power_of_two(t(i, j), exponent) : T{0}; });
  }

  template <class View>
  SHOAL_DEVICE void store_eigenvalues(const View& t) const {
    const auto out = matrix_of<C>(request.values, item);
    for_lanes(team, 0, n,
              [&](int j) { out(j, 0) = times_power_of_two(eigenvalue(t, n, j), exponent); });
  }

  /// Writes the matrix's info. On a failure it also fills all the outputs with NaN.
  SHOAL_DEVICE void report(std::int32_t info) const {
    if (info != info_ok && request.operation == Operation::eig) {
      fill_with_nan<C>(request.values, n, 1);
      fill_with_nan<C>(request.vectors, n, n);
      fill_with_nan<C>(request.left_vectors, n, n);
    } else if (info != info_ok) {
      fill_with_nan<T>(request.values, n - 1, 1);
      fill_with_nan<T>(request.form, n, n);
      fill_with_nan<T>(request.vectors, n, n);
    }
    if (request.info != nullptr && team.rank() == 0) request.info[item] = info;
  }

 private:
  template <class Entry>
  SHOAL_DEVICE void fill_with_nan(const Output& output, int rows, int cols) const {
    if (output.data == nullptr) return;
    const auto out = matrix_of<Entry>(output, item);
    for_lanes(team, 0, rows, [&](int i) {
      for_steps(LaneTeam{}, 0, cols, [&](int j) { out(i, j) = not_a_number<Entry>(); });
    });
  }
};

}  // namespace shoal::eig
