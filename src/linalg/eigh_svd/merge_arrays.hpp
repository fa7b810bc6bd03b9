// What divide and conquer keeps for each index, and the tree of its merges.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/eigh_svd/secular.hpp"
#include "team/rotation.hpp"

namespace shoal::eigh_svd {

/// The leaves [begin, end) of one node, whose children meet at `middle`.
struct Span {
  int begin;
  int middle;
  int end;
};

/// The node at `depth` that `goes_left(span, level)` leads to from the root.
template <class GoesLeft>
SHOAL_DEVICE Span descend(int leaves, int depth, const GoesLeft& goes_left) {
  Span span{0, (leaves + 1) >> 1, leaves};
  SHOAL_UNROLL(1)
  for (int level = 0; level < depth; ++level) {
    const bool left = goes_left(span, level);
    span.begin = left ? span.begin : span.middle;
    span.end = left ? span.middle : span.end;
    span.middle = (span.begin + span.end + 1) >> 1;
  }
  return span;
}

/// The node at `depth` that holds a leaf.
SHOAL_DEVICE Span span_of(int leaf, int leaves, int depth) {
  return descend(leaves, depth, [=](const Span& span, int) { return leaf < span.middle; });
}

/// The k-th node from the left at `depth`.
SHOAL_DEVICE Span nth_span(int k, int leaves, int depth) {
  return descend(leaves, depth,
                 [=](const Span&, int level) { return (k >> (depth - 1 - level) & 1) == 0; });
}

/// A vector's first and last entry within its node: all that a merge needs to know of it.
template <class R>
struct alignas(2 * sizeof(R)) Ends {
  R first;
  R last;
};

/// A rotation of two columns that deflates the second.
template <class R>
struct Deflation {
  PlaneRotation<R> rotation;
  std::uint16_t kept;
  std::uint16_t deflated;
};

template <class R>
struct Merge {
  R unscale;      ///< the factor that undoes the scaling of its poles
  R total;        ///< of its weights
  int end;        ///< of its leaves
  int poles;      ///< that did not deflate
  int rotations;  ///< that deflated others
};

/// Arrays of n entries in one piece of memory. A node uses the entries from its first leaf on.
template <class R>
class MergeArrays {
 public:
  static constexpr int bytes_per_index =
      12 * sizeof(R) + sizeof(Deflation<R>) + sizeof(Merge<R>) + 2 * sizeof(int);

  /// Indices count from `first`.
  SHOAL_DEVICE MergeArrays(std::byte* memory, int n, int first = 0)
      : memory_(memory), n_(n), first_(first) {}

  // By column.
  [[nodiscard]] SHOAL_DEVICE Ends<R>* ends() const { return array<Ends<R>>(0); }
  [[nodiscard]] SHOAL_DEVICE R* values() const { return array<R>(8 * word); }
  [[nodiscard]] SHOAL_DEVICE R* diagonal() const { return array<R>(9 * word); }
  [[nodiscard]] SHOAL_DEVICE R* coupling() const { return array<R>(10 * word); }

  // By pole. The vector of a root replaces that of the pole below it.
  [[nodiscard]] SHOAL_DEVICE Pole<R>* poles() const { return array<Pole<R>>(2 * word); }
  [[nodiscard]] SHOAL_DEVICE Root<R>* roots() const { return array<Root<R>>(4 * word); }
  [[nodiscard]] SHOAL_DEVICE Ends<R>* pole_ends() const { return array<Ends<R>>(6 * word); }
  /// The factors that normalize the roots' vectors.
  [[nodiscard]] SHOAL_DEVICE R* gains() const { return array<R>(11 * word); }
  [[nodiscard]] SHOAL_DEVICE int* columns() const { return array<int>(integers); }

  [[nodiscard]] SHOAL_DEVICE Deflation<R>* deflations() const {
    return array<Deflation<R>>(12 * word);
  }
  [[nodiscard]] SHOAL_DEVICE Merge<R>* merges() const {
    return array<Merge<R>>(integers - sizeof(Merge<R>));
  }

  /// The first leaf of the node that holds an index.
  [[nodiscard]] SHOAL_DEVICE int* nodes() const { return array<int>(integers + sizeof(int)); }
  /// Replaces `nodes` in the blocked route: the pole of a column, or -1 if it has deflated.
  [[nodiscard]] SHOAL_DEVICE int* poles_of_columns() const { return nodes(); }

 private:
  static constexpr int word = sizeof(R);
  static constexpr int integers = bytes_per_index - 2 * sizeof(int);

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(int bytes_before) const {
    const int offset = bytes_before * n_;
    return reinterpret_cast<V*>(&memory_[offset]) + first_;
  }

  std::byte* memory_;
  int n_;
  int first_;
};

}  // namespace shoal::eigh_svd
