// The inverse of erf on (-1, 1), by the polynomials of M. Giles, "Approximating the erfinv
// function" (2011). XLA has the same ones: a more accurate function would not give JAX's normal
// numbers.
#pragma once

#include <cmath>

#include "shoal/detail/host_device.hpp"

namespace shoal::detail {

/// The coefficients start with the constant term.
template <class R, class... Higher>
SHOAL_HOST_DEVICE R polynomial([[maybe_unused]] R x, R lowest, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return lowest;
  } else {
    return lowest + x * polynomial<R>(x, higher...);
  }
}

SHOAL_HOST_DEVICE float inverse_erf(float y) {
#ifdef __CUDA_ARCH__
  // Only the absolute error of this matters, and the hardware's is under an ulp of the result.
  // The square is rounded, as XLA's is.
  float bits = 0;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(bits) : "f"(1 - __fmul_rn(y, y)));
  const float depth = -0.693147181F * bits;
#else
  const float depth = -std::log1p(-y * y);
#endif
  if (depth < 5) {
    return y * polynomial(depth - 2.5F, 1.50140941F, 0.246640727F, -0.00417768164F, -0.00125372503F,
                          0.00021858087F, -4.39150654e-06F, -3.5233877e-06F, 3.43273939e-07F,
                          2.81022636e-08F);
  }
  return y * polynomial(std::sqrt(depth) - 3, 2.83297682F, 1.00167406F, 0.00943887047F,
                        -0.0076224613F, 0.00573950773F, -0.00367342844F, 0.00134934322F,
                        0.000100950558F, -0.000200214257F);
}

SHOAL_HOST_DEVICE double inverse_erf(double y) {
  const double depth = -std::log1p(-y * y);
  if (depth < 6.25) {
    return y * polynomial(depth - 3.125, 1.6536545626831027, 0.24015818242558962,
                          -0.006033670871430149, -0.000740702534166267, 0.00018673420803405714,
                          -1.3882523362786469e-05, -1.3654692000834679e-06, 4.2347877827932404e-07,
                          -2.9070369957882005e-08, -4.112633980346984e-09, 1.0512122733215323e-09,
                          -5.415412054294628e-11, -1.2975133253453532e-11, 2.6335093153082323e-12,
                          -8.151934197605472e-14, -4.054566272975207e-14, 6.637638134358324e-15,
                          2.0972767875968562e-17, -1.333171662854621e-16, 1.1157877678025181e-17,
                          1.28584807152564e-18, -1.6850591381820166e-19, -3.64441206401782e-21);
  }
  if (depth < 16) {
    return y * polynomial(std::sqrt(depth) - 3.25, 3.0838856104922208, 1.0052589676941592,
                          0.005370914553590064, -0.003751208507569241, 0.002491442096107851,
                          -0.0016882755560235047, 0.0009532893797373805, -0.0003550375203628475,
                          2.4031110387097894e-05, 6.828485145957318e-05, -4.7318229009055734e-05,
                          1.2475304481671779e-05, 2.9234449089955446e-06, -4.013867526981546e-06,
                          1.5027403968909828e-06, 1.8239629214389228e-08, -2.7517406297064545e-07,
                          9.075656193888539e-08, 2.2137376921775787e-09);
  }
  return y * polynomial(std::sqrt(depth) - 5, 4.849906401408584, 1.0103004648645344,
                        -0.00013871931833623122, -0.00021503011930044477, 7.599527703001776e-05,
                        -1.968177810553167e-05, 4.526062597223154e-06, -9.9298272942317e-07,
                        2.2900482228026655e-07, -6.771199775845234e-08, 2.914795345090108e-08,
                        -1.496002662714924e-08, 7.61570120807834e-09, -3.789465440126737e-09,
                        1.5076572693500548e-09, -2.555641816996525e-10, -2.7109920616438573e-11);
}

}  // namespace shoal::detail
