// Sorts the entries of COO or CSC matrices by row, to make them CSR.
#pragma once

#include "sparse/stage.hpp"

namespace shoal::sparse {

/// Finds which COO matrices are sorted by row already, and their row pointers if so.
class OrderChecker {
 public:
  OrderChecker(Arena& arena, const Matrices& a);

  struct Findings {
    Matrices by_rows;  ///< of use where `sorted` holds
    Condition sorted;
    Condition unsorted;
  };

  [[nodiscard]] Findings check_order(const Context& context, const Matrices& a) const;

 private:
  Region flags_;
  Region starts_;
};

/// A stable sort: by merging on a GPU, and by counting on a CPU.
class Sorter {
 public:
  /// Reserves its workspace in `arena`: with `keeps`, for the result of `sort` too.
  Sorter(Arena& arena, const Matrices& a, const Tuning& tuning, bool keeps);

  /// Enqueues the sort, which leaves CSR arrays in `sorted`.
  void sort_into(const Context& context, const Matrices& a, const Arrays& sorted) const;
  /// The same into the workspace, which needs `keeps`. Returns the CSR matrices.
  [[nodiscard]] Matrices sort(const Context& context, const Matrices& a) const;

 private:
  Tuning tuning_;
  int passes_ = 0;
  Region flags_;
  Region keys_[2];
  Region places_[2];
  Region data_;
  Region starts_;
};

}  // namespace shoal::sparse
