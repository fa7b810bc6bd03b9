// expm and its Frechet derivative, from their inputs to their output.
#pragma once

#include "linalg/functions/exponential/taylor.hpp"
#include "linalg/functions/programs/job.hpp"

namespace shoal::functions {

/// Slot 0 has the input, whose largest entry has these `leading_bits`. For dual numbers,
/// `tangent_peak` is the same of the tangents, and the output is the result's tangent. That is zero
/// if they are, even for a matrix that fails.
template <class T, class V, class Workers, class Context>
SHOAL_DEVICE std::int32_t store_exponential(Workers& workers, const Context& context, unsigned peak,
                                            [[maybe_unused]] unsigned tangent_peak) {
  using R = Real<T>;
  const int n = context.rows;
  const auto out = context.output();
  const auto slot = [&](int k) { return context.slot(k); };
  std::int32_t info = info_not_finite;
  if (are_finite_bits<R>(larger(peak, tangent_peak))) {
    const int scaled = squarings_for_range<R>(peak, n);
    // The tangents start and end equally far from 1.
    int shift = 0;
    if constexpr (is_dual_v<V>) {
      const int size = tangent_peak == 0 ? 0 : exponent_of(with_leading_bits<R>(tangent_peak));
      shift = (size < -16 || size > 16 ? size : 0) + scaled / 2;
    }
    if (scaled != 0 || shift != 0) {
      update<1>(workers, n, n, false, slot(0), [&](int i, int j, V x) {
        if constexpr (is_dual_v<V>) {
          slot(0)(i, j) =
              V{times_power_of_two(x.value, -scaled), times_power_of_two(x.tangent, -shift)};
        } else {
          slot(0)(i, j) = times_power_of_two(x, -scaled);
        }
      });
    }
    const unsigned result_peak = exponentiate<V>(workers, n, slot, scaled, [&](const auto& entry) {
      return update<4>(workers, n, n, out.by_rows(), entry, [&](int i, int j, V x) {
        T value = value_of(x);
        if constexpr (is_dual_v<V>) value = times_power_of_two(x.tangent, shift - scaled);
        out(i, j) = value;
        return leading_bits(value);
      });
    });
    info = are_finite_bits<R>(result_peak) ? info_ok : info_outside_domain;
  }
  const bool is_unused = is_dual_v<V> && tangent_peak == 0;
  if (info != info_ok) fill(workers, n, n, out, is_unused ? T{0} : not_a_number<T>());
  return info;
}

template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(Exponential /*program*/, Workers& workers,
                                      const Context& context) {
  const unsigned peak =
      load_with_peak(workers, context.rows, context.rows, context.input(0), into(context.slot(0)));
  return store_exponential<T, T>(workers, context, peak, 0);
}

template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(ExponentialFrechet /*program*/, Workers& workers,
                                      const Context& context) {
  const int n = context.rows;
  const auto a = context.slot(0);
  const unsigned peak = load_with_peak(workers, n, n, context.input(0), [&](int i, int j, T x) {
    a(i, j).value = context.job.conjugate ? conj(x) : x;
  });
  const unsigned tangent_peak = load_with_peak(workers, n, n, context.input(1),
                                               [&](int i, int j, T x) { a(i, j).tangent = x; });
  return store_exponential<T, Dual<T>>(workers, context, peak, tangent_peak);
}

}  // namespace shoal::functions
