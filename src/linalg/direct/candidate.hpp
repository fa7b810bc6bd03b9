// The search for a pivot.
#pragma once

#include "core/exponent.hpp"

namespace shoal::direct {

/// The first of the largest sizes seen. They are compared by their bits, so that a NaN wins.
template <class R>
struct Candidate {
  BitsOf<R> bits;
  int index;

  /// A lane's indices must ascend.
  SHOAL_DEVICE void offer(R size, int at) {
    BitsOf<R> offered = 0;
    __builtin_memcpy(&offered, &size, sizeof(R));
    if (offered > bits) *this = {offered, at};
  }

  [[nodiscard]] SHOAL_DEVICE R size() const {
    R size = 0;
    __builtin_memcpy(&size, &bits, sizeof(R));
    return size;
  }

  template <class Function>
  [[nodiscard]] SHOAL_DEVICE Candidate map(const Function& function) const {
    return {function(bits), function(index)};
  }

  template <class Team>
  [[nodiscard]] SHOAL_DEVICE Candidate best_of(const Team& team) const {
    return team.reduce(*this, [](Candidate x, Candidate y) {
      return x.bits > y.bits || (x.bits == y.bits && x.index < y.index) ? x : y;
    });
  }
};

}  // namespace shoal::direct
