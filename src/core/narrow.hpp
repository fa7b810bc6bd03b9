// Floats of 8 and 16 bits, to and from float32. The format is a value, so one kernel serves all.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/exponent.hpp"
#include "shoal/types.hpp"

namespace shoal {

class NarrowFormat {
 public:
  /// Any dtype that is not narrow gives a format that must not be used.
  explicit NarrowFormat(Dtype dtype = Dtype::float16)
      : sign_(size_of(dtype) == 1 ? 0x80U : 0x8000U) {
    if (dtype == Dtype::bfloat16) mantissa_ = 7;
    if (dtype == Dtype::float8_e4m3fn) mantissa_ = 3;
    if (dtype == Dtype::float8_e5m2) mantissa_ = 2;
    const std::uint32_t top_exponent = (sign_ - 1) >> mantissa_;
    bias_ = static_cast<int>(top_exponent / 2);
    // e4m3fn has no infinity, and one NaN.
    not_finite_ = dtype == Dtype::float8_e4m3fn ? sign_ - 1 : top_exponent << mantissa_;
  }

  [[nodiscard]] SHOAL_INLINE int bytes() const { return sign_ == 0x80U ? 1 : 2; }
  [[nodiscard]] SHOAL_INLINE int mantissa_bits() const { return mantissa_; }

  /// The value of a bit pattern, exactly.
  [[nodiscard]] SHOAL_INLINE float decode(std::uint32_t code) const {
    const std::uint32_t size = code & (sign_ - 1);
    const std::uint32_t aligned = size << (wide_mantissa - mantissa_);
    const float value = size >= not_finite_
                            ? cast<float>(aligned | wide_infinity)
                            : cast<float>(aligned) * power_of_two<float>(wide_bias - bias_);
    return (code & sign_) != 0 ? -value : value;
  }

  /// The bit pattern of the nearest value, with ties to even.
  [[nodiscard]] SHOAL_INLINE std::uint32_t encode(float value) const {
    const std::uint32_t sign = std::signbit(value) ? sign_ : 0;
    const float size = std::fabs(value);
    if (std::isnan(size)) return sign | (sign_ - 1);
    if (bias_ < wide_bias && size < power_of_two<float>(1 - bias_)) {
      const float steps = size * power_of_two<float>(bias_ - 1 + mantissa_);
      return sign | static_cast<std::uint32_t>(std::rint(steps));
    }
    const int dropped = wide_mantissa - mantissa_;
    const std::uint32_t bits = cast<std::uint32_t>(size) - ((wide_bias - bias_) << wide_mantissa);
    const std::uint32_t under_half = (1U << (dropped - 1)) - 1;
    return sign | smaller((bits + under_half + ((bits >> dropped) & 1)) >> dropped, not_finite_);
  }

  [[nodiscard]] SHOAL_INLINE float rounded(float value) const { return decode(encode(value)); }

 private:
  static constexpr int wide_mantissa = 23;
  static constexpr int wide_bias = 127;
  static constexpr std::uint32_t wide_infinity = 0x7f800000;

  template <class To, class From>
  static SHOAL_INLINE To cast(From from) {
    To to = 0;
    __builtin_memcpy(&to, &from, sizeof(To));
    return to;
  }

  std::uint32_t sign_;
  int mantissa_ = 10;
  int bias_;
  std::uint32_t not_finite_;  ///< the least code that is infinite or NaN
};

}  // namespace shoal
