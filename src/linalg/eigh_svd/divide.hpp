// Divide and conquer for a symmetric tridiagonal or an upper bidiagonal matrix (Cuppen 1981; Gu and
// Eisenstat 1995). It starts from single entries, and makes all the merges of a level at once, with
// a lane for each root.
#pragma once

#include "linalg/eigh_svd/tensor_update.hpp"

namespace shoal::eigh_svd {

// In the next three, `lanes` share the work for one of the poles [node, end) of a merge. Lane 0
// writes the results to `arrays`, and none of them syncs.

/// Finds the root above pole `index`, and returns whether it converged.
template <Form Kind, concepts::Team Lanes, class R>
SHOAL_DEVICE bool solve_for_value(const Lanes& lanes, const MergeArrays<R>& arrays, int node,
                                  int end, int index, int step_limit) {
  const Merge<R>& merge = arrays.merges()[node];
  Root<R> root{};
  const bool converged = find_root<Kind>(lanes, arrays.poles() + node, end - node, index - node,
                                         merge.total, step_limit, root);
  if (lanes.rank() != 0) return converged;
  arrays.roots()[index] = root;
  const R value = Kind == Form::bidiagonal ? std::sqrt(root.origin * root.origin + root.offset)
                                           : root.origin + root.offset;
  arrays.values()[arrays.columns()[index]] = value * merge.unscale;
  return converged;
}

/// Replaces the weight of pole `index` by the one for which the computed roots are exact (Loewner's
/// formula). Vectors made from these are orthogonal however close the roots are.
template <Form Kind, concepts::Team Lanes, class R>
SHOAL_DEVICE void refit_weight(const Lanes& lanes, const MergeArrays<R>& arrays, int node, int end,
                               int index) {
  Pole<R>* const poles = arrays.poles();
  const R at = poles[index].at;
  // Paired with the pole on its far side, each root gives a factor between 0 and 1.
  R square = lanes.rank() == 0 ? -distance<Kind>(at, arrays.roots()[end - 1]) : 1;
  SHOAL_UNROLL(4)
  for (int i = node + lanes.rank(); i < end - 1; i += lanes.size()) {
    const R beyond = poles[i < index ? i : i + 1].at;
    square *= distance<Kind>(at, arrays.roots()[i]) * quick_reciprocal(pole_gap<Kind>(at, beyond));
  }
  square = lanes.reduce(square, [](R a, R b) { return a * b; });
  if (lanes.rank() != 0) return;
  poles[index].weight = std::copysign(quick_sqrt(square), poles[index].weight);
  arrays.pole_ends()[index] = arrays.ends()[arrays.columns()[index]];
}

/// Finds the Ends of the vector of root `index`, and its gain: the factor that normalizes it, or if
/// `left` its left singular vector.
template <Form Kind, concepts::Team Lanes, class R>
SHOAL_DEVICE void measure_vector(const Lanes& lanes, const MergeArrays<R>& arrays, int node,
                                 int end, int index, bool left) {
  const Root<R> root = arrays.roots()[index];
  const bool left_too = Kind == Form::bidiagonal && left;
  const R over_value = left_too ? rsqrt_of_normal(root.origin * root.origin + root.offset) : 0;
  R square = 0;
  R left_square = lanes.rank() == 0 ? abs_squared(root.offset * over_value) : 0;
  Ends<R> ends{0, 0};
  SHOAL_UNROLL(4)
  for (int i = node + lanes.rank(); i < end; i += lanes.size()) {
    const Pole<R> pole = arrays.poles()[i];
    const Ends<R> old = arrays.pole_ends()[i];
    // Times the offset, no entry is larger than its weight.
    const R entry = pole.weight * (root.offset * quick_reciprocal(distance<Kind>(pole.at, root)));
    square += entry * entry;
    ends = {ends.first + entry * old.first, ends.last + entry * old.last};
    if (Kind == Form::bidiagonal) left_square += abs_squared(entry * (pole.at * over_value));
  }
  const R over_length = rsqrt_of_normal(team_sum(lanes, square));
  ends = {team_sum(lanes, ends.first), team_sum(lanes, ends.last)};
  if (left_too) left_square = team_sum(lanes, left_square);
  if (lanes.rank() != 0) return;
  arrays.ends()[arrays.columns()[index]] = {ends.first * over_length, ends.last * over_length};
  arrays.gains()[index] = left_too ? root.offset * over_value * rsqrt_of_normal(left_square)
                                   : root.offset * over_length;
}

template <Form Kind, concepts::Team Team, class R>
SHOAL_DEVICE void start_leaves(const Team& team, const MergeArrays<R>& arrays, int n) {
  for_lanes(team, 0, n, [&](int j) {
    // A row that is not merged yet has no singular value, and sorts before all that do.
    R value = -Limits<R>::smallest;
    if (Kind == Form::tridiagonal) {
      const R before = j > 0 ? std::fabs(arrays.coupling()[j - 1]) : 0;
      value = arrays.diagonal()[j] - (before + std::fabs(arrays.coupling()[j]));
    }
    arrays.values()[j] = value;
    arrays.ends()[j] = {1, 1};
  });
  team.sync();
}

template <Form Kind, concepts::Team Team, class R>
SHOAL_DEVICE void prepare_merges(const Team& team, const MergeArrays<R>& arrays, int n, int leaves,
                                 int depth) {
  for_lanes(team, 0, n, [&](int j) {
    const Span span = span_of(j, leaves, depth);
    arrays.nodes()[j] = span.begin;
    if (j == span.begin) arrays.merges()[j] = {0, 0, span.end, 0, 0};
    if (span.middle < span.end && j < span.end - null_columns(Kind))
      place_pole<Kind>(LaneTeam{}, arrays, span, j);
  });
  team.sync();
  for_lanes(team, 0, n, [&](int j) {
    if (arrays.nodes()[j] != j) return;
    const int end = arrays.merges()[j].end;
    if (end - j > 1) Deflator<Kind, R>(arrays, {j, (j + end + 1) >> 1, end}).run(n);
  });
  team.sync();
}

/// A whole matrix, or a node of a larger one, whose later merges will need its vectors' Ends.
enum class Part : std::uint8_t {
  whole,
  inner,  ///< the last column of a bidiagonal one is its null vector
  last,
};

/// Diagonalizes the matrix in `arrays.diagonal()` and `coupling()`, whose entry n - 1 is zero
/// unless the part is inner. Leaves `arrays.values()` unsorted, and multiplies `basis` by the
/// vectors. Every lane gets whether all roots converged. The caller syncs before.
template <Form Kind, concepts::Team Team, class View, bool Roomy, class R>
SHOAL_DEVICE bool divide_and_conquer(const Team& team, const MergeArrays<R>& arrays, int n,
                                     const Basis<View, Roomy>& basis, int step_limit,
                                     Part part = Part::whole) {
  const auto for_roots = [&](const auto& body) {
    for_lanes(team, 0, n, [&](int index) {
      const int node = arrays.nodes()[index];
      const int end = node + arrays.merges()[node].poles;
      if (index < end) body(node, end, index);
    });
    team.sync();
  };

  start_leaves<Kind>(team, arrays, n);
  const int leaves = part == Part::inner ? n : n + null_columns(Kind);
  bool failed = false;
  SHOAL_UNROLL(1)
  for (int depth = leaves > 1 ? highest_bit(leaves - 1) : -1; depth >= 0; --depth) {
    prepare_merges<Kind>(team, arrays, n, leaves, depth);
    apply_deflations<Kind>(team, arrays, n, basis);
    for_roots([&](int node, int end, int index) {
      failed |= !solve_for_value<Kind>(LaneTeam{}, arrays, node, end, index, step_limit);
    });
    if (depth > 0 || basis.rows > 0 || part != Part::whole) {
      for_roots([&](int node, int end, int index) {
        refit_weight<Kind>(LaneTeam{}, arrays, node, end, index);
      });
      for_roots([&](int node, int end, int index) {
        measure_vector<Kind>(LaneTeam{}, arrays, node, end, index, basis.left);
      });
    }
    if (basis.rows > 0) {
      update_basis<Kind>(team, arrays, n, n >> depth, basis);
      team.sync();
    }
  }
  return !any_in_warp(team_any(team, failed));
}

}  // namespace shoal::eigh_svd
