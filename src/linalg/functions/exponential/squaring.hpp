// The squarings that undo the exponential's scaling.
//
// The matrix is kept as D + E, where the diagonal D has a 1 wherever that makes E smaller. So what
// a small entry adds to a 1 is not rounded away, and a squaring too many does no harm: diag(-1e20,
// -1) gives exp(-1).
#pragma once

#include "linalg/functions/exponential/coefficients.hpp"
#include "team/staged_product.hpp"

namespace shoal::functions {

/// Works in the first four of its n x n slots. E is in slot 0 or 2, and starts in slot 0. The first
/// column of slot 1 has D, and that of slot 3 what `watch_row` keeps.
template <class V, class Workers, class Slot>
class Squaring {
 public:
  SHOAL_DEVICE Squaring(Workers& workers, int n, const Slot& slot)
      : workers_(workers), n_(n), slot_(slot) {}

  /// Squares I + E so many times. If it `watches`, it gives every lane whether a square cancelled,
  /// as those of a dense matrix that is far from normal do. Their errors then outgrow the condition
  /// number.
  SHOAL_DEVICE bool square(int count, bool watches) {
    SHOAL_UNROLL(1)
    for (; done_ <= count; ++done_) {
      if (watches) for_rows([&](int i) { watch_row(i); });
      if (done_ == count) break;
      for_rows([&](int i) { choose_one(i); });
      const auto e = slot_(place());
      multiply_views(workers_, {n_, n_, n_}, e, e, into(slot_(2 - place())),
                     [&](int i, int j) { return e(i, j) * (stored(1, i) + stored(1, j)); });
      if constexpr (in_registers) update(workers_, n_, n_, false, slot_(2), into(slot_(0)));
    }
    return watches && for_rows([&](int i) { return stored(3, i) < 0 ? 1U : 0U; }) != 0;
  }

  /// An entry of the result.
  SHOAL_DEVICE V operator()(int i, int j) const {
    const V entry = slot_(place())(i, j);
    return i == j ? entry + V{T{one_at(i)}} : entry;
  }

  /// Takes slot 0 for the whole result, in place of that of the squarings.
  SHOAL_DEVICE void take_slot_0() {
    done_ = 2;
    for_rows([&](int i) { store(1, i, 0); });
  }

 private:
  using T = ValueOf<V>;
  using R = Real<T>;
  static constexpr bool in_registers = fixed_order<typename Workers::Lanes> > 0;

  [[nodiscard]] SHOAL_DEVICE int place() const { return in_registers ? 0 : done_ % 2 * 2; }
  [[nodiscard]] SHOAL_DEVICE R stored(int slot, int i) const {
    return real(value_of(slot_(slot)(i, 0)));
  }
  SHOAL_DEVICE void store(int slot, int i, R value) const { slot_(slot)(i, 0) = V{T{value}}; }
  [[nodiscard]] SHOAL_DEVICE R one_at(int i) const { return done_ == 0 ? 1 : stored(1, i); }

  template <class Body>
  SHOAL_DEVICE unsigned for_rows(const Body& body) {
    return update<1>(workers_, n_, 1, false, Zeros<int>{},
                     [&](int i, int, int) { return body(i); });
  }

  SHOAL_DEVICE void choose_one(int i) const {
    V& entry = slot_(place())(i, i);
    const R one = one_at(i);
    const bool drops = one != 0 && real(value_of(entry)) < R{-0.5};
    if (drops) entry = entry + V{T{1}};
    store(1, i, drops ? 0 : one);
  }

  /// Keeps the size of the terms of the next square's entry (i, i), or -1 once such a size has far
  /// exceeded the row that came of it. It never does for a normal, triangular or nonnegative
  /// matrix, and no diagonal scaling changes it.
  SHOAL_DEVICE void watch_row(int i) const {
    R row = 0;
    R terms = 0;
    SHOAL_UNROLL(8)
    for (int k = 0; k < n_; ++k) {
      const R size = abs1(value_of((*this)(i, k)));
      row += size;
      terms += size * abs1(value_of((*this)(k, i)));
    }
    const R before = done_ == 0 ? 0 : stored(3, i);
    const bool cancelled = before < 0 || before > most_cancellation * row + Limits<R>::smallest;
    store(3, i, cancelled ? -1 : terms);
  }

  Workers& workers_;
  int n_;
  const Slot& slot_;
  int done_ = 0;
};

}  // namespace shoal::functions
