// The Taylor polynomial of the exponential, and the scaling that it needs. On dual numbers it also
// gives the Frechet derivative.
#pragma once

#include "linalg/functions/exponential/coefficients.hpp"
#include "team/staged_product.hpp"

namespace shoal::functions {

template <class V>
struct Powers {
  V first;
  V second;
  V third;
  V sixth;
};

/// Calls `use(k, entry)` with the entries of F, G, H, P and Q, for k from 0 to 4.
template <class V, class Use>
SHOAL_DEVICE void combine(const Powers<V>& a, const Use& use) {
  using R = Real<ValueOf<V>>;
  for_each_combination([&](int k, double first, double second, double third, double sixth) {
    V sum = a.third * static_cast<R>(third);
    if (sixth != 0) sum = sum + a.sixth * static_cast<R>(sixth);
    sum = sum + a.second * static_cast<R>(second);
    use(k, first != 0 ? sum + a.first * static_cast<R>(first) : sum);
  });
}

/// The least s for which 2^-s A needs no squaring, from the `leading_bits` of A^6's largest entry.
template <class R>
SHOAL_DEVICE int squarings_for(unsigned peak_of_sixth, int n) {
  constexpr R limit = sixth_limit<R>;
  constexpr int positive = 200;
  const R norm = with_leading_bits<R>(peak_of_sixth) * static_cast<R>(n);
  return (exponent_of(norm * (1 / limit)) + 6 + 6 * positive) / 6 - positive;
}

/// An exponent e with |A| < 2^e, from the `leading_bits` of A's largest entry.
template <class R>
SHOAL_DEVICE int size_of_norm(unsigned peak, int n) {
  const R entry = with_leading_bits<R>(peak);
  return exponent_of(entry) + 1 + exponent_of(entry * unit_scale(entry) * static_cast<R>(n));
}

/// The s for which no power up to the sixth of 2^-s A overflows.
template <class R>
SHOAL_DEVICE int squarings_for_range(int size) {
  return larger(size - Limits<R>::max_exponent / 8, 0);
}

/// Takes 2^-scaled A in slot 0 of five n x n slots, where `size` is A's `size_of_norm`, and
/// `scaled` its `squarings_for_range`. Leaves exp(2^-s A) - I there, and gives every lane s.
template <class V, class Workers, class Slot>
SHOAL_DEVICE int approximate_exponential(Workers& workers, int n, const Slot& slot, int size) {
  using T = ValueOf<V>;
  using R = Real<T>;
  constexpr bool in_registers = fixed_order<typename Workers::Lanes> > 0;
  constexpr int depth = sizeof(V) > 8 ? 1 : 2;
  const ProductSizes sizes{n, n, n};

  const auto next_power = [&](int k) {
    multiply_views(workers, sizes, slot(k), slot(0), into(slot(k + 1)));
  };
  if constexpr (in_registers) {
    unrolled<2>(next_power);
  } else {
    for_steps(workers.team, 0, 2, next_power);
  }
  const unsigned peak = multiply_views(workers, sizes, slot(2), slot(2), [&](int i, int j, V x) {
    slot(3)(i, j) = x;
    return leading_bits(value_of(x));
  });

  const int scaled = squarings_for_range<R>(size);
  const int more = larger(larger(squarings_for<R>(peak, n), size - scaled - most_size), 0);
  const R scale = power_of_two<R>(-more);
  const R cubed = scale * scale * scale;
  update<depth>(
      workers, n, n, false,
      [&](int i, int j) {
        return Powers<V>{slot(0)(i, j) * scale, slot(1)(i, j) * (scale * scale),
                         slot(2)(i, j) * cubed, slot(3)(i, j) * (cubed * cubed)};
      },
      [&](int i, int j, const Powers<V>& powers) {
        combine(powers, [&](int k, V entry) { slot(k)(i, j) = entry; });
      });
  multiply_views(workers, sizes, slot(0), slot(1), into(slot(2)), slot(2));
  update<2 * depth>(
      workers, n, n, false, [&](int i, int j) { return slot(3)(i, j) + slot(2)(i, j); },
      [&](int i, int j, V sum) {
        slot(3)(i, j) = i == j ? sum + V{T{static_cast<R>(identity_in_p)}} : sum;
      });

  multiply_views(workers, sizes, slot(3), slot(2), into(slot(0)), slot(4));
  return scaled + more;
}

}  // namespace shoal::functions
