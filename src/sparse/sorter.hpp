// Brings matrices in coordinates, or by columns, into the order of their rows.
#pragma once

#include "sparse/stage.hpp"

namespace shoal::sparse {

/// Finds which matrices are in that order already, and where their rows start if so.
class Surveyor {
 public:
  Surveyor(Arena& arena, const Matrices& a);

  struct Findings {
    Matrices by_rows;  ///< of use where `sorted` holds
    Condition sorted;
    Condition unsorted;
  };

  [[nodiscard]] Findings survey(const Context& context, const Matrices& a) const;

 private:
  Region flags_;
  Region starts_;
};

/// A stable sort: by merging on a GPU, and by counting on a CPU.
class Sorter {
 public:
  /// With `keeps`, the result is to stay in the workspace.
  Sorter(Arena& arena, const Matrices& a, const Tuning& tuning, bool keeps);

  void sort_into(const Context& context, const Matrices& a, const Arrays& sorted) const;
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
