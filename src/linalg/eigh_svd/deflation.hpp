// Sets up the secular equation of a merge: sorts its poles, and deflates those whose weight is
// negligible or that are too near each other (laed2 and lasd2). A deflated vector stays in its
// column.
//
// The leaves of a tridiagonal matrix are its diagonal entries. Those of a bidiagonal one are its
// columns, with one more of zeros at the end, so that every node has a row fewer than it has
// columns. The last column of a node is its null vector, and a merge adds the row between two.
#pragma once

#include "linalg/eigh_svd/merge_arrays.hpp"

namespace shoal::eigh_svd {

SHOAL_INLINE constexpr int null_columns(Form kind) {
  return static_cast<int>(kind == Form::bidiagonal);
}

/// The size of the largest entry that joins a node's two children.
template <Form Kind, class R>
SHOAL_DEVICE R joint_size(const MergeArrays<R>& arrays, const Span& span) {
  const R coupling = std::fabs(arrays.coupling()[span.middle - 1]);
  if (Kind == Form::tridiagonal) return coupling;
  return larger(coupling, std::fabs(arrays.diagonal()[span.middle - 1]));
}

/// Writes column j's value and weight to their sorted place among the poles of its node, scaled so
/// that the node is about 1. The `lanes` share the search, and lane 0 writes. Does not sync.
template <Form Kind, concepts::Team Lanes, class R>
SHOAL_DEVICE void place_pole(const Lanes& lanes, const MergeArrays<R>& arrays, const Span& span,
                             int j) {
  const R* const values = arrays.values();
  const R value = values[j];
  R peak = joint_size<Kind>(arrays, span);
  int place = 0;
  SHOAL_UNROLL(4)
  for (int i = span.begin + lanes.rank(); i < span.end - null_columns(Kind); i += lanes.size()) {
    const R other = values[i];
    peak = larger(peak, std::fabs(other));
    place += other < value || (other == value && i < j) ? 1 : 0;
  }
  place = span.begin + team_sum(lanes, place);
  peak = team_max(lanes, peak);
  if (lanes.rank() != 0) return;
  const R scale = unit_scale(peak);

  const bool left = j < span.middle;
  const Ends<R> ends = arrays.ends()[j];
  arrays.ends()[j] = {left ? ends.first : 0, left ? 0 : ends.last};
  const R coupling = arrays.coupling()[span.middle - 1];
  R weight = left ? ends.last : std::copysign(R{1}, coupling) * ends.first;
  if (Kind == Form::bidiagonal) {
    weight *= (left ? arrays.diagonal()[span.middle - 1] : std::fabs(coupling)) * scale;
  }
  arrays.poles()[place] = {value * scale, weight};
  arrays.columns()[place] = j;
  if (j == span.begin) arrays.merges()[j].unscale = power_of_two<R>(exponent_of(peak));
}

/// Deflates the sorted poles of one node, on one lane.
template <Form Kind, class R, class Arrays = MergeArrays<R>>
class Deflator {
 public:
  SHOAL_DEVICE Deflator(const Arrays& arrays, const Span& span)
      : arrays_(arrays),
        span_(span),
        merge_{arrays.merges()[span.begin].unscale, 0, span.end, 0, 0},
        scale_(unit_scale(merge_.unscale)) {}

  /// Moves the undeflated poles to the front, each with the signed square of its weight, and writes
  /// the node's Merge and Deflations. n is the number of columns in `arrays`.
  SHOAL_DEVICE void run(int n) {
    if constexpr (Kind == Form::tridiagonal) {
      scan(span_.begin, joint_size<Kind>(arrays_, span_) * scale_);
    } else {
      Pole<R>* const poles = arrays_.poles() + span_.begin;
      const R head = join_null_vectors(poles[0].weight, n);
      merge_.poles = 1;
      scan(span_.begin + 1, 1);
      if (merge_.poles == 1) {
        arrays_.values()[span_.middle - 1] = head * merge_.unscale;
        merge_.poles = 0;
      } else {
        // The pole at zero cannot deflate, so its weight and its gap to the next get a floor.
        poles[0] = {0, abs_squared(larger(head, +tolerance))};
        poles[1].at = larger(poles[1].at, +tolerance);
        merge_.total += poles[0].weight;
      }
    }
    arrays_.merges()[span_.begin] = merge_;
  }

 private:
  static constexpr R tolerance = 2 * Limits<R>::epsilon;

  /// `strength` is the rho of the rank-1 update: it multiplies each weight's square.
  SHOAL_DEVICE void scan(int begin, R strength) {
    Pole<R>* const poles = arrays_.poles();
    int* const columns = arrays_.columns();
    Pole<R> previous{0, 0};
    int previous_column = 0;
    SHOAL_UNROLL(1)
    for (int i = begin; i < span_.end - null_columns(Kind); ++i) {
      Pole<R> pole = poles[i];
      const int column = columns[i];
      if (std::fabs(pole.weight) * strength > tolerance) {
        merge_.total += strength * pole.weight * pole.weight;
        const R gap = pole.at - previous.at;
        const R square = pole.weight * pole.weight + previous.weight * previous.weight;
        if (previous.weight != 0 &&
            std::fabs(gap * pole.weight * previous.weight) <= tolerance * square) {
          const R over_length = rsqrt_of_normal(square);
          const PlaneRotation<R> rotation{pole.weight * over_length, previous.weight * over_length};
          const R moved = rotation.s * rotation.s * gap;
          arrays_.values()[previous_column] = (previous.at + moved) * merge_.unscale;
          pole = {pole.at - moved, square * over_length};
          rotate(rotation, column, previous_column);
          --merge_.poles;
        }
        const int place = span_.begin + merge_.poles++;
        poles[place] = {pole.at, strength * pole.weight * std::fabs(pole.weight)};
        columns[place] = column;
        previous = pole;
        previous_column = column;
      }
    }
  }

  /// Rotates the children's null vectors so that the new row meets only the left one, and returns
  /// its entry there. The column of zeros after the matrix is not stored, and is never mixed in.
  SHOAL_DEVICE R join_null_vectors(R left_weight, int n) {
    const int left = span_.middle - 1;
    const int right = span_.end - 1 < n ? span_.end - 1 : left;
    R right_weight = 0;
    if (right != left) {
      right_weight = arrays_.ends()[right].first * (arrays_.coupling()[left] * scale_);
      arrays_.ends()[right].first = 0;
    }
    R head = 0;
    PlaneRotation<R> rotation = rotation_onto_first(left_weight, right_weight, head);
    if (right_weight == 0) {
      rotation.c = std::copysign(R{1}, left_weight);
      head = std::fabs(left_weight);
    }
    rotate(rotation, left, right);
    return head;
  }

  SHOAL_DEVICE void rotate(const PlaneRotation<R>& rotation, int kept, int deflated) {
    Ends<R> x = arrays_.ends()[kept];
    Ends<R> y = arrays_.ends()[deflated];
    rotation.apply(x.first, y.first);
    rotation.apply(x.last, y.last);
    arrays_.ends()[kept] = x;
    arrays_.ends()[deflated] = y;
    arrays_.deflations()[span_.begin + merge_.rotations++] = {
        rotation, static_cast<std::uint16_t>(kept), static_cast<std::uint16_t>(deflated)};
  }

  const Arrays& arrays_;
  Span span_;
  Merge<R> merge_;
  R scale_;
};

}  // namespace shoal::eigh_svd
