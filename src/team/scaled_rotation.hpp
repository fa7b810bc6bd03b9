// Givens rotations (lartg) of real or complex entries, scaled first so that any magnitude is safe.
#pragma once

#include "core/exponent.hpp"
#include "platform/roots.hpp"
#include "team/loops.hpp"

namespace shoal {

/// The rotations that take a column of N entries to (length, 0, ...), and division by that length.
/// Rotation k zeroes entry k against entry 0. They share one scale, and their square roots are
/// independent, so they overlap.
template <class T, int N>
class ScaledRotations {
 public:
  using R = Real<T>;

  SHOAL_DEVICE explicit ScaledRotations(const T (&column)[N]) {
    unrolled<N>([&](int k) { size_ = larger(size_, leading_bits(column[k])); });
    exponent_ = exponent_of(with_leading_bits<R>(size_));
    lift_ = smaller(headroom - exponent_, +safe_exponent<R>);
    const R scale = power_of_two<R>(lift_);
    const T top = column[0] * scale;
    R square = abs_squared(top);
    unrolled<N>([&](int k) {
      if (k == 0) return;
      const T entry = column[k] * scale;
      square += abs_squared(entry);
      vanishes_ = square < Limits<R>::smallest;
      inverse_ = rsqrt_of_normal(square);
      if (vanishes_) square = inverse_ = 0;
      if (k == 1) first_c_ = vanishes_ ? T{1} : top * inverse_;
      c_[k] = vanishes_ ? 1 : length_ * inverse_;
      s_[k] = entry * inverse_;
      length_ = square * inverse_;
    });
  }

  /// Applies rotation K to entries 0 and K of another column.
  template <int K>
  SHOAL_DEVICE void turn(T& top, T& bottom) const {
    const T turned = multiply_add(conj(c<K>()), top, conj(s_[K]) * bottom);
    bottom = multiply_add(-s_[K], top, c<K>() * bottom);
    top = turned;
  }

  /// `turn` where `bottom` is zero: it is written, but not read.
  template <int K>
  SHOAL_DEVICE void turn_top(T& top, T& bottom) const {
    bottom = -s_[K] * top;
    top = conj(c<K>()) * top;
  }

  /// `turn` where `top` is zero: it is written, but not read.
  template <int K>
  SHOAL_DEVICE void turn_bottom(T& top, T& bottom) const {
    top = conj(s_[K]) * bottom;
    bottom = c<K>() * bottom;
  }

  /// The `leading_bits` of the largest entry.
  [[nodiscard]] SHOAL_DEVICE unsigned size() const { return size_; }
  [[nodiscard]] SHOAL_DEVICE bool is_zero() const { return vanishes_; }
  [[nodiscard]] SHOAL_DEVICE R length() const { return length_ * power_of_two<R>(-lift_); }

  /// x / length, as two products of which neither overflows unless the result does.
  [[nodiscard]] SHOAL_DEVICE T divided(T x) const {
    return x * power_of_two<R>(-exponent_) * (inverse_ * power_of_two<R>(lift_ + exponent_));
  }

 private:
  /// The largest entry is scaled to this exponent, so that a square underflows only where a cosine
  /// nearly would.
  static constexpr int headroom = Limits<R>::max_exponent / 2 - 4;

  template <int K>
  [[nodiscard]] SHOAL_DEVICE auto c() const {
    if constexpr (K == 1) {
      return first_c_;
    } else {
      return c_[K];
    }
  }

  unsigned size_ = 0;
  int exponent_ = 0;
  int lift_ = 0;
  bool vanishes_ = false;
  R inverse_ = 0;  // these two are of the scaled entries
  R length_ = 0;
  T first_c_{};
  R c_[N] = {};
  T s_[N] = {};
};

}  // namespace shoal
