// Packs: a real or complex number in each lane of a vector, with a mask for every choice.
#pragma once

#include "core/scalar.hpp"
#include "platform/simd/vector.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {

/// Hides the one of core/scalar.hpp, which would take a scalar beside two packs, and not fuse.
template <class None>
void multiply_add() = delete;

template <class R>
struct Mask {
  Vector<std::int32_t> bits;

  static SHOAL_SIMD_INLINE Mask none() { return {Vector<std::int32_t>{}}; }
  static SHOAL_SIMD_INLINE Mask all() { return ~none(); }

  SHOAL_SIMD_INLINE Mask operator~() const { return {~bits}; }
  SHOAL_SIMD_INLINE Mask operator&(Mask other) const { return {bits & other.bits}; }
  SHOAL_SIMD_INLINE Mask operator|(Mask other) const { return {bits | other.bits}; }
  SHOAL_SIMD_INLINE Mask operator^(Mask other) const { return {bits ^ other.bits}; }
  SHOAL_SIMD_INLINE void operator&=(Mask other) { bits &= other.bits; }
  SHOAL_SIMD_INLINE void operator|=(Mask other) { bits |= other.bits; }
  [[nodiscard]] SHOAL_SIMD_INLINE bool any() const { return any_of(bits); }
};

/// T is a real type, or a Complex of one. A scalar converts to a pack that has it in every lane.
template <class T>
struct Pack {
  using R = T;
  using Reals = Pack;

  Vector<R> each;

  Pack() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  SHOAL_SIMD_INLINE Pack(Vector<R> values) : each(values) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  SHOAL_SIMD_INLINE Pack(Number value) : each(static_cast<R>(value) - Vector<R>{}) {}
  // NOLINTEND(google-explicit-constructor)

  friend SHOAL_SIMD_INLINE Pack operator-(Pack a) { return -a.each; }
  friend SHOAL_SIMD_INLINE Pack operator+(Pack a, Pack b) { return a.each + b.each; }
  friend SHOAL_SIMD_INLINE Pack operator-(Pack a, Pack b) { return a.each - b.each; }
  friend SHOAL_SIMD_INLINE Pack operator*(Pack a, Pack b) { return a.each * b.each; }
  friend SHOAL_SIMD_INLINE Pack operator/(Pack a, Pack b) { return a.each / b.each; }

  friend SHOAL_SIMD_INLINE Mask<R> operator<(Pack a, Pack b) { return mask(a.each < b.each); }
  friend SHOAL_SIMD_INLINE Mask<R> operator<=(Pack a, Pack b) { return mask(a.each <= b.each); }
  friend SHOAL_SIMD_INLINE Mask<R> operator>(Pack a, Pack b) { return b < a; }
  friend SHOAL_SIMD_INLINE Mask<R> operator>=(Pack a, Pack b) { return b <= a; }
  friend SHOAL_SIMD_INLINE Mask<R> equal(Pack a, Pack b) { return mask(a.each == b.each); }

  /// With a NaN, either argument may come back.
  friend SHOAL_SIMD_INLINE Pack max(Pack a, Pack b) { return b.each < a.each ? a.each : b.each; }
  friend SHOAL_SIMD_INLINE Pack min(Pack a, Pack b) { return a.each < b.each ? a.each : b.each; }

  friend SHOAL_SIMD_INLINE Pack select(Mask<R> where, Pack yes, Pack no) {
    return blend(where.bits, yes.each, no.each);
  }
  friend SHOAL_SIMD_INLINE Pack zero_unless(Mask<R> where, Pack a) {
    return as<Vector<R>>(where.bits & a.bits());
  }
  friend SHOAL_SIMD_INLINE Pack negated_if(Mask<R> where, Pack a) {
    return as<Vector<R>>(a.bits() ^ (where.bits & Pack(-R{0}).bits()));
  }
  friend SHOAL_SIMD_INLINE Pack abs(Pack a) {
    return as<Vector<R>>(a.bits() & ~Pack(-R{0}).bits());
  }
  /// `size` is not negative.
  friend SHOAL_SIMD_INLINE Pack with_sign_of(Pack size, Pack like) {
    return as<Vector<R>>(size.bits() | (like.bits() & Pack(-R{0}).bits()));
  }
  friend SHOAL_SIMD_INLINE Pack sqrt(Pack a) { return square_root(a.each); }

  friend SHOAL_SIMD_INLINE Pack multiply_add(Pack a, Pack b, Pack sum) {
    return fused(a.each, b.each, sum.each);
  }
  /// sum - a b
  friend SHOAL_SIMD_INLINE Pack multiply_subtract(Pack a, Pack b, Pack sum) {
    return fused(-a.each, b.each, sum.each);
  }

  // As in core/scalar.hpp.
  friend SHOAL_SIMD_INLINE Pack real(Pack a) { return a; }
  friend SHOAL_SIMD_INLINE Pack imag(Pack /*a*/) { return 0; }
  friend SHOAL_SIMD_INLINE Pack conj(Pack a) { return a; }
  friend SHOAL_SIMD_INLINE Pack abs1(Pack a) { return abs(a); }
  friend SHOAL_SIMD_INLINE Pack abs_max(Pack a) { return abs(a); }
  friend SHOAL_SIMD_INLINE Pack abs_squared(Pack a) { return a * a; }
  friend SHOAL_SIMD_INLINE Pack add_square(Pack a, Pack sum) { return multiply_add(a, a, sum); }

  [[nodiscard]] SHOAL_SIMD_INLINE Vector<std::int32_t> bits() const {
    return as<Vector<std::int32_t>>(each);
  }

 private:
  template <class Compared>
  static SHOAL_SIMD_INLINE Mask<R> mask(Compared compared) {
    return {as<Vector<std::int32_t>>(compared)};
  }
};

template <class Part>
struct Pack<Complex<Part>> {
  using R = Part;
  using Reals = Pack<R>;

  Reals re;
  Reals im;

  Pack() = default;
  SHOAL_SIMD_INLINE Pack(Reals real_part, Reals imag_part) : re(real_part), im(imag_part) {}
  SHOAL_SIMD_INLINE explicit Pack(Reals real_part) : re(real_part), im(0) {}

  // GCC would copy the whole in pieces of 16 bytes, and the next load of a vector would stall.
  // NOLINTBEGIN(modernize-use-equals-default)
  SHOAL_SIMD_INLINE Pack(const Pack& other) : re(other.re.each), im(other.im.each) {}
  SHOAL_SIMD_INLINE Pack& operator=(const Pack& other) {
    re.each = other.re.each;
    im.each = other.im.each;
    return *this;
  }
  // NOLINTEND(modernize-use-equals-default)

  friend SHOAL_SIMD_INLINE Pack operator-(Pack a) { return {-a.re, -a.im}; }
  friend SHOAL_SIMD_INLINE Pack operator+(Pack a, Pack b) { return {a.re + b.re, a.im + b.im}; }
  friend SHOAL_SIMD_INLINE Pack operator-(Pack a, Pack b) { return {a.re - b.re, a.im - b.im}; }
  friend SHOAL_SIMD_INLINE Pack operator*(Pack a, Reals b) { return {a.re * b, a.im * b}; }
  friend SHOAL_SIMD_INLINE Pack operator*(Reals a, Pack b) { return b * a; }
  friend SHOAL_SIMD_INLINE Pack operator/(Pack a, Reals b) { return {a.re / b, a.im / b}; }
  friend SHOAL_SIMD_INLINE Pack operator*(Pack a, Pack b) {
    return {multiply_subtract(a.im, b.im, a.re * b.re), multiply_add(a.im, b.re, a.re * b.im)};
  }
  /// |b|^2 must be a normal number.
  friend SHOAL_SIMD_INLINE Pack operator/(Pack a, Pack b) { return a * (conj(b) / abs_squared(b)); }

  friend SHOAL_SIMD_INLINE Pack select(Mask<R> where, Pack yes, Pack no) {
    return {select(where, yes.re, no.re), select(where, yes.im, no.im)};
  }
  friend SHOAL_SIMD_INLINE Pack zero_unless(Mask<R> where, Pack a) {
    return {zero_unless(where, a.re), zero_unless(where, a.im)};
  }
  friend SHOAL_SIMD_INLINE Pack negated_if(Mask<R> where, Pack a) {
    return {negated_if(where, a.re), negated_if(where, a.im)};
  }

  friend SHOAL_SIMD_INLINE Pack multiply_add(Reals a, Pack b, Pack sum) {
    return {multiply_add(a, b.re, sum.re), multiply_add(a, b.im, sum.im)};
  }
  friend SHOAL_SIMD_INLINE Pack multiply_subtract(Reals a, Pack b, Pack sum) {
    return {multiply_subtract(a, b.re, sum.re), multiply_subtract(a, b.im, sum.im)};
  }
  friend SHOAL_SIMD_INLINE Pack multiply_add(Pack a, Pack b, Pack sum) {
    sum = multiply_add(a.re, b, sum);
    return {multiply_subtract(a.im, b.im, sum.re), multiply_add(a.im, b.re, sum.im)};
  }
  friend SHOAL_SIMD_INLINE Pack multiply_subtract(Pack a, Pack b, Pack sum) {
    sum = multiply_subtract(a.re, b, sum);
    return {multiply_add(a.im, b.im, sum.re), multiply_subtract(a.im, b.re, sum.im)};
  }

  friend SHOAL_SIMD_INLINE Reals real(Pack a) { return a.re; }
  friend SHOAL_SIMD_INLINE Reals imag(Pack a) { return a.im; }
  friend SHOAL_SIMD_INLINE Pack conj(Pack a) { return {a.re, -a.im}; }
  friend SHOAL_SIMD_INLINE Reals abs1(Pack a) { return abs(a.re) + abs(a.im); }
  friend SHOAL_SIMD_INLINE Reals abs_max(Pack a) { return max(abs(a.re), abs(a.im)); }
  friend SHOAL_SIMD_INLINE Reals abs_squared(Pack a) { return add_square(a.im, a.re * a.re); }
  friend SHOAL_SIMD_INLINE Reals add_square(Pack a, Reals sum) {
    return add_square(a.im, add_square(a.re, sum));
  }
};

template <class T>
using Reals = Pack<Real<T>>;

template <class T>
using MaskOf = Mask<Real<T>>;

/// 2^exponent, as a constant.
template <class R>
consteval R two_to(int exponent) {
  R value = 1;
  for (; exponent > 0; --exponent) value *= 2;
  for (; exponent < 0; ++exponent) value /= 2;
  return value;
}

// Exponents are whole numbers in packs of reals, since few sets compute with words of 64 bits.

template <class R>
using Unsigneds = Vector<std::make_unsigned_t<Word<R>>>;

/// Adding a whole number to this puts it in the lowest bits.
template <class R>
inline constexpr R shifter = two_to<R>(Limits<R>::digits - 1);

/// As in core/exponent.hpp: floor(log2(size)), clamped so that 2 to it and to minus it are normal.
template <class R>
SHOAL_SIMD_INLINE Pack<R> exponent_of(Pack<R> size) {
  constexpr int bias = Limits<R>::max_exponent;
  const Unsigneds<R> field = as<Unsigneds<R>>(size.each) >> (Limits<R>::digits - 1);
  const Pack<R> shifted = as<Vector<R>>(field | as<Unsigneds<R>>(Pack<R>(shifter<R>).each));
  return min(max(shifted - (shifter<R> + bias), 1 - bias), bias - 1);
}

/// It must be a normal number.
template <class R>
SHOAL_SIMD_INLINE Pack<R> power_of_two(Pack<R> exponent) {
  const Pack<R> shifted = exponent + (shifter<R> + Limits<R>::max_exponent);
  return as<Vector<R>>(as<Unsigneds<R>>(shifted.each) << (Limits<R>::digits - 1));
}

/// The power of two that brings `size` near 1. Of a power of two, it is the reciprocal.
template <class R>
SHOAL_SIMD_INLINE Pack<R> unit_scale(Pack<R> size) {
  const Pack<R> clamped =
      min(max(size, Limits<R>::smallest), two_to<R>(Limits<R>::max_exponent - 1));
  const auto field = as<Unsigneds<R>>(Pack<R>(two_to<R>(Limits<R>::max_exponent)).each);
  const auto infinite = as<Unsigneds<R>>(Pack<R>(__builtin_inff()).each);
  return as<Vector<R>>(field - (as<Unsigneds<R>>(clamped.each) & infinite));
}

/// To the nearest whole number, for a size far below `shifter`.
template <class R>
SHOAL_SIMD_INLINE Pack<R> rounded(Pack<R> x) {
  constexpr R middle = R{1.5} * shifter<R>;
  return (x + middle) - middle;
}

/// `size` with the sign of `like`. A zero counts as positive whatever its own sign, which can
/// depend on how many steps a finished lane has sat through.
template <class R>
SHOAL_SIMD_INLINE Pack<R> signed_like(Pack<R> size, Pack<R> like) {
  return negated_if(like < 0, size);
}

/// For the same reason, results of an iteration go through this, which turns -0 into 0.
template <class T>
SHOAL_SIMD_INLINE Pack<T> with_plain_zero(Pack<T> x) {
  return x + Pack<T>(0);
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
