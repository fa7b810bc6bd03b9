// The polar decomposition of a large matrix by products alone: X becomes X q(X^H X), which applies
// an odd quintic to each singular value, until all are 1 (Bjorck and Bowie, 1971).
//
// A round first makes small values grow, and then draws all together. No quintic takes a large
// value below 1/12, which keeps the iteration backward stable (Nakatsukasa and Higham, 2012). A
// matrix that is too ill-conditioned for one round gets more.
#include "linalg/functions/programs/kernel.hpp"
#include "team/staged_product.hpp"

namespace shoal::functions {
namespace {

/// a x + b x^3 + c x^5.
template <class R>
struct Quintic {
  static constexpr int last = 4;

  R a;
  R b;
  R c;

  /// Up to step 0 each takes [0, 1] to itself, and [0.02, 1] above 1/12. Each later one is the best
  /// approximation to 1 on the range of the one before, and the last converges cubically.
  static SHOAL_DEVICE Quintic at(int step) {
    const auto of = [](double a, double b, double c) {
      return Quintic{static_cast<R>(a), static_cast<R>(b), static_cast<R>(c)};
    };
    if (step <= 0) return of(4.169042, -11.909264, 8.715973);
    if (step == 1) return of(3.915087, -9.970692, 7.037066);
    if (step == 2) return of(3.070536, -5.049335, 2.973164);
    return step == 3 ? of(2.06011, -1.64659, 0.586908) : of(1.875, -1.25, 0.375);
  }
};

/// Between -1 and 1, with no pattern.
template <class R>
SHOAL_DEVICE R jitter(int i, int j, int round) {
  unsigned bits = i * 0x9e3779b1U + j * 0x85ebca77U + round * 0xc2b2ae3dU;
  unrolled<2>([&](int) { bits = (bits ^ (bits >> 15U)) * 0x2c1b3c6dU; });
  return static_cast<R>(static_cast<int>(bits)) * static_cast<R>(0x1p-31);
}

/// The `store` of a Hermitian product, of which only the lower triangle counts.
template <class View, class Scale>
SHOAL_DEVICE auto mirrored_into(const View& view, const Scale& scale) {
  return [=](int i, int j, typename View::Scalar entry) {
    if (i >= j) set_mirrored(view, i, j, scale(entry), false);
  };
}

/// Gives every lane the infinity norm of G - I.
template <class Workers, class View>
SHOAL_DEVICE auto distance_to_identity(Workers& workers, int n, const View& g) {
  using T = typename View::Scalar;
  using R = Real<T>;
  const auto row_sum = [&](int i, int) {
    R sum = 0;
    SHOAL_UNROLL(16)
    for (int j = 0; j < n; ++j) sum += std::sqrt(abs_squared(g(i, j) - T{static_cast<R>(i == j)}));
    return sum;
  };
  return with_leading_bits<R>(
      update<1>(workers, n, 1, false, row_sum, [](int, int, R sum) { return leading_bits(sum); }));
}

/// Takes the m x n X in slot 0, with its largest entry near 1. Returns the slot, 0 or 1, that then
/// has its unitary factor, or -1 if that was not reached.
template <class T, class Workers, class Context>
SHOAL_DEVICE int orthonormalize(Workers& workers, const Context& context) {
  using R = Real<T>;
  constexpr int max_rounds = 12;  // each has one of a Progress's reports
  constexpr R eps = Limits<R>::epsilon;
  const int m = context.rows;
  const int n = context.cols;
  const auto gram = context.slot(2);
  const auto factor = context.slot(3);
  int place = 0;
  int round = 0;
  int step = Quintic<R>::last + 1;
  SHOAL_UNROLL(1)
  for (;; ++step, place = 1 - place) {
    const auto x = context.slot(place);
    multiply_views<Wanted::gram>(workers, {n, n, m}, x, x,
                                 mirrored_into(gram, [](T entry) { return entry; }));
    R shrink = 1;
    R noise = 0;
    if (step > Quintic<R>::last) {
      const R distance = distance_to_identity(workers, n, gram);
      if (distance <= eps * static_cast<R>(m + 16)) return place;
      if (++round == max_rounds) return -1;
      step = Quintic<R>::last;
      if (distance > R{0.002}) {
        // The first round is enough for a random matrix, whose condition is about n.
        step = 1 - smaller((highest_bit(n) + 6) / 2 << (round - 1), Limits<R>::digits / 2);
        shrink = 1 / (1 + distance);
        // A singular value that is exactly zero would never grow.
        if (round > 1) noise = 4 * eps / std::sqrt(static_cast<R>(m));
      }
    }
    const auto [a, b, c] = Quintic<R>::at(step);
    const R unit = c * shrink * shrink;
    multiply_views<Wanted::lower>(
        workers, {n, n, n}, gram, gram,
        mirrored_into(factor, [by = unit * std::sqrt(shrink)](T entry) { return entry * by; }),
        [&, linear = b * shrink / unit, constant = a / unit](int i, int j) {
          return gram(i, j) * linear + T{i == j ? constant : 0};
        });
    multiply_views(workers, {m, n, n}, x, factor, into(context.slot(1 - place)), [&](int i, int j) {
      return T{noise == 0 ? 0 : noise * jitter<R>(i, j, round)};
    });
  }
}

}  // namespace

template <class T, class Workers, class Context>
SHOAL_DEVICE std::int32_t run_program(PolarIteration /*program*/, Workers& workers,
                                      const Context& context) {
  using R = Real<T>;
  const int m = context.rows;
  const int n = context.cols;
  const auto a = context.input(0);
  const auto u = context.output();
  const auto p = matrix_of<T>(context.job.outputs[1], context.item);
  const unsigned peak = load_with_peak(workers, m, n, a, [](int, int, T) {});
  const int size = exponent_of(with_leading_bits<R>(peak));
  const auto load = [&](int slot) {
    update<8>(workers, m, n, a.by_rows(), a,
              [&, scale = power_of_two<R>(-size)](int i, int j, T entry) {
                context.slot(slot)(i, j) = entry * scale;
              });
  };
  int place = -1;
  if (are_finite_bits<R>(peak)) {
    load(0);
    place = orthonormalize<T>(workers, context);
  }
  std::int32_t info = are_finite_bits<R>(peak) ? info_no_convergence : info_not_finite;
  if (place >= 0) {
    update<8>(workers, m, n, u.by_rows(), context.slot(place), into(u));
    load(1 - place);
    const unsigned largest = multiply_views<Wanted::gram>(
        workers, {n, n, m}, context.slot(place), context.slot(1 - place),
        [&, scale = power_of_two<R>(size)](int i, int j, T entry) {
          if (i < j) return 0U;
          set_mirrored(p, i, j, entry * scale, false);
          return leading_bits(entry * scale);
        });
    if (are_finite_bits<R>(largest)) return info_ok;
    info = info_outside_domain;
  }
  fill(workers, m, n, u, not_a_number<T>());
  fill(workers, n, n, p, not_a_number<T>());
  return info;
}

}  // namespace shoal::functions

SHOAL_LAUNCH_BY_DTYPE(functions::ProgramJob<functions::PolarIteration>);
