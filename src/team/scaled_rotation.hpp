// Plane rotations of real or complex entries, which are scaled first so that any size will do.
#pragma once

#include "core/exponent.hpp"
#include "platform/roots.hpp"
#include "team/loops.hpp"

namespace shoal {

/// The rotations that take a column of N entries to (length, 0, ...), and division by that length.
/// Rotation k turns entry k into the top one. They share one scale, and no root waits for another.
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

  template <int K>
  SHOAL_DEVICE void turn(T& top, T& bottom) const {
    const T turned = multiply_add(conj(c<K>()), top, conj(s_[K]) * bottom);
    bottom = multiply_add(-s_[K], top, c<K>() * bottom);
    top = turned;
  }

  /// `turn`, which takes the bottom entry for zero.
  template <int K>
  SHOAL_DEVICE void turn_top(T& top, T& bottom) const {
    bottom = -s_[K] * top;
    top = conj(c<K>()) * top;
  }

  /// `turn`, which takes the top entry for zero.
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
  /// With the largest entry this high, a square underflows only where a cosine nearly would.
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
  R inverse_ = 0;  // these two are of the lifted entries
  R length_ = 0;
  T first_c_{};
  R c_[N] = {};
  T s_[N] = {};
};

}  // namespace shoal
