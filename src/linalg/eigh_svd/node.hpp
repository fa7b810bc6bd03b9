// One node of a level's merges, as its kernels see it.
#pragma once

#include "linalg/eigh_svd/levels_job.hpp"

namespace shoal::eigh_svd {

/// Its indices count from its first leaf.
template <class R>
struct Node {
  int first;
  int cols;  ///< without the column of zeros after a bidiagonal matrix
  Span span;
  MergeArrays<R> arrays;
};

template <class R, Form Kind>
SHOAL_DEVICE Node<R> node_of(const Level<Kind>& level, std::int64_t item, const Span& span) {
  auto* const memory =
      reinterpret_cast<std::byte*>(level.memory.template view<std::int32_t>(item).data);
  return {span.begin,
          smaller(span.end, level.n) - span.begin,
          {0, span.middle - span.begin, span.end - span.begin},
          {memory, level.n, span.begin}};
}

/// The arrays that the Deflator scans: copies on chip if `staged`, else the node's own.
template <class R>
class ScannedArrays : public MergeArrays<R> {
 public:
  SHOAL_DEVICE ScannedArrays(const Node<R>& node, std::byte* on_chip, bool staged)
      : MergeArrays<R>(node.arrays),
        poles_(staged ? reinterpret_cast<Pole<R>*>(on_chip) : node.arrays.poles()),
        ends_(staged ? reinterpret_cast<Ends<R>*>(poles_ + node.cols) : node.arrays.ends()),
        columns_(staged ? reinterpret_cast<int*>(ends_ + node.cols) : node.arrays.columns()) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the Deflator is a template
  [[nodiscard]] SHOAL_DEVICE Pole<R>* poles() const { return poles_; }
  [[nodiscard]] SHOAL_DEVICE Ends<R>* ends() const { return ends_; }
  [[nodiscard]] SHOAL_DEVICE int* columns() const { return columns_; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  Pole<R>* poles_;
  Ends<R>* ends_;
  int* columns_;
};

}  // namespace shoal::eigh_svd
