// expm and its Frechet derivative, by scaling and squaring, from their inputs to their output.
#pragma once

#include "linalg/functions/exponential/double_word.hpp"
#include "linalg/functions/exponential/squaring.hpp"
#include "linalg/functions/exponential/taylor.hpp"
#include "linalg/functions/programs/job.hpp"

namespace shoal::functions {

/// `exponentiate_precisely` for any tier, with loops that do not unroll.
template <class V, class Workers, class Slot, class Entry>
SHOAL_DEVICE void start_again(Workers& workers, int n, const Slot& slot, int squarings,
                              const Entry& entry) {
  using Team = typename Workers::Lanes;
  if constexpr (constexpr int order = fixed_order<Team>; order > 0) {
    V entries[5 * order * order];
    const auto copy = [&](int k) {
      return MatrixView<V, Memory::on_chip>{entries + k * order * order, order};
    };
    OneTeam<LaneTeam> lane{};
    exponentiate_precisely<V>(lane, n, copy, squarings, entry);
    update(workers, n, n, false, copy(0), into(slot(0)));
  } else if constexpr (group_order<Team> > 0) {
    OneTeam<typename Team::Loose> group{workers.team};
    exponentiate_precisely<V>(group, n, slot, squarings, entry);
  } else {
    exponentiate_precisely<V>(workers, n, slot, squarings, entry);
  }
}

/// An entry of the inputs, from the caller's memory. A group's padding is zero.
template <class V>
SHOAL_DEVICE V input_entry(const Job& job, std::int64_t item, int i, int j) {
  using T = ValueOf<V>;
  if (larger(i, j) >= job.rows) return V{T{0}};
  const T value = InputView<T>(job.inputs[0], item)(i, j);
  if constexpr (is_dual_v<V>) {
    return V{job.conjugate ? conj(value) : value, InputView<T>(job.inputs[1], item)(i, j)};
  } else {
    return value;
  }
}

/// Writes the output for the finite input in slot 0, and gives every lane its largest
/// `leading_bits`.
template <class T, class V, class Workers, class Context>
SHOAL_DEVICE unsigned store_finite(Workers& workers, const Context& context, unsigned peak,
                                   unsigned tangent_peak) {
  using R = Real<T>;
  const int n = context.rows;
  const auto slot = [&](int k) { return context.slot(k); };
  const int size = size_of_norm<R>(peak, n);
  const int scaled = squarings_for_range<R>(size);
  // The tangents start and end equally far from 1.
  const int of_tangents = tangent_peak == 0 ? 0 : exponent_of(with_leading_bits<R>(tangent_peak));
  const int excess = std::abs(of_tangents) > 16 ? of_tangents : 0;
  const int shift = is_dual_v<V> ? excess + scaled / 2 : 0;
  const auto in_range = [&](V x) {
    if constexpr (is_dual_v<V>) {
      return V{times_power_of_two(x.value, -scaled), times_power_of_two(x.tangent, -shift)};
    } else {
      return times_power_of_two(x, -scaled);
    }
  };
  if (scaled != 0 || shift != 0) {
    update<1>(workers, n, n, false, slot(0),
              [&](int i, int j, V x) { slot(0)(i, j) = in_range(x); });
  }

  // A larger matrix's condition leaves no digit.
  const bool watches =
      size > larger(+most_unwatched_size, 5 + highest_bit(n) / 2) && size < Limits<R>::digits;
  Squaring<V, Workers, decltype(slot)> result(workers, n, slot);
  if (result.square(approximate_exponential<V>(workers, n, slot, size), watches)) {
    const int squarings = size + precise_smallness;
    start_again<V>(workers, n, slot, squarings, [&](int i, int j) {
      return in_range(input_entry<V>(context.job, context.item, i, j)) *
             power_of_two<R>(scaled - squarings);
    });
    result.take_slot_0();
  }
  const auto out = context.output();
  return update<4>(workers, n, n, out.by_rows(), result, [&](int i, int j, V x) {
    T value = value_of(x);
    if constexpr (is_dual_v<V>) value = times_power_of_two(x.tangent, shift - scaled);
    out(i, j) = value;
    return leading_bits(value);
  });
}

/// Slot 0 has the input, whose largest entry has these `leading_bits`. For dual numbers,
/// `tangent_peak` is the same of the tangents, and the output is the result's tangent. That is zero
/// if they are, even for a matrix that fails.
template <class T, class V, class Workers, class Context>
SHOAL_DEVICE std::int32_t store_exponential(Workers& workers, const Context& context, unsigned peak,
                                            unsigned tangent_peak) {
  std::int32_t info = info_not_finite;
  if (are_finite_bits<Real<T>>(larger(peak, tangent_peak))) {
    if (are_finite_bits<Real<T>>(store_finite<T, V>(workers, context, peak, tangent_peak)))
      return info_ok;
    info = info_outside_domain;
  }
  const bool is_unused = is_dual_v<V> && tangent_peak == 0;
  fill(workers, context.rows, context.rows, context.output(), is_unused ? T{0} : not_a_number<T>());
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
