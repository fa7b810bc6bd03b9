// The distributions. Each takes a job and a stream of layouts.hpp, and maps an index to its value.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "random/job.hpp"
#include "random/layouts.hpp"

namespace shoal::random {

template <class Unsigned, class Layout>
struct Bits {
  using Value = Unsigned;

  Layout stream;

  SHOAL_DEVICE Bits(const DrawJob& /*job*/, Layout from) : stream(from) {}

  SHOAL_DEVICE Unsigned operator()(std::uint64_t index) const {
    return stream.template draw<Unsigned>(index);
  }
};

template <class Layout>
struct Keys {
  using Value = Words;

  Layout stream;

  SHOAL_DEVICE Keys(const DrawJob& /*job*/, Layout from) : stream(from) {}

  SHOAL_DEVICE Words operator()(std::uint64_t index) const { return stream.child(index); }
};

template <class R, class Layout>
struct UnitUniform {
  using Value = R;

  Layout stream;

  SHOAL_DEVICE UnitUniform(const DrawJob& /*job*/, Layout from) : stream(from) {}

  SHOAL_DEVICE R operator()(std::uint64_t index) const {
    return to_uniform(stream.template draw<BitsOf<R>>(index));
  }
};

template <class R, class Layout>
struct Uniform {
  using Value = R;

  UnitUniform<R, Layout> unit;
  R low;
  R range;

  SHOAL_DEVICE Uniform(const DrawJob& job, Layout from)
      : unit(job, from), low(static_cast<R>(job.minval)), range(static_cast<R>(job.maxval) - low) {}

  /// An explicit fma, so that every back end rounds alike.
  SHOAL_DEVICE R operator()(std::uint64_t index) const {
    return larger(low, std::fma(unit(index), range, low));
  }
};

template <class R, class Layout>
struct Normal {
  using Value = R;

  UnitUniform<R, Layout> unit;

  SHOAL_DEVICE Normal(const DrawJob& job, Layout from) : unit(job, from) {}

  SHOAL_DEVICE R operator()(std::uint64_t index) const { return to_normal(unit(index)); }
};

template <class R, class Layout>
struct ComplexNormal {
  using Value = Complex<R>;

  Normal<R, Layout> re;
  Normal<R, Layout> im;

  SHOAL_DEVICE ComplexNormal(const DrawJob& job, Layout from)
      : re(job, from.part(0)), im(job, from.part(1)) {}

  SHOAL_DEVICE Complex<R> operator()(std::uint64_t index) const {
    constexpr auto over_root_two = static_cast<R>(std::numbers::sqrt2 / 2);
    return Complex<R>{re(index), im(index)} * over_root_two;
  }
};

/// Uniform or normal numbers of 16 bits. Each step is rounded to them, as in JAX.
template <class Layout>
struct Narrow {
  using Value = std::uint16_t;

  Layout stream;
  NarrowFormat format;
  bool from_a_byte;
  bool is_normal;
  float low;
  float range;

  SHOAL_DEVICE Narrow(const DrawJob& job, Layout from)
      : stream(from),
        format(job.format),
        from_a_byte(job.dtype == Dtype::bfloat16),
        is_normal(job.operation == Operation::random_normal),
        low(is_normal ? power_of_two<float>(-1 - format.mantissa_bits()) - 1
                      : format.rounded(static_cast<float>(job.minval))),
        range(format.rounded(format.rounded(static_cast<float>(job.maxval)) - low)) {}

  SHOAL_DEVICE std::uint16_t operator()(std::uint64_t index) const {
    const unsigned drawn = from_a_byte ? stream.template draw<std::uint8_t>(index) << 8U
                                       : stream.template draw<std::uint16_t>(index);
    const int digits = format.mantissa_bits();
    const float unit = static_cast<float>(drawn >> (16 - digits)) * power_of_two<float>(-digits);
    float value = larger(low, format.rounded(format.rounded(unit * range) + low));
    if (is_normal) {
      value = format.rounded(std::numbers::sqrt2_v<float>) *
              format.rounded(shoal::detail::inverse_erf(value));
    }
    return static_cast<std::uint16_t>(format.encode(value));
  }
};

}  // namespace shoal::random
