// The constants of the exponential: its Taylor polynomial of degree 18 in five products (Bader,
// Blanes and Casas, 2019), and the limits of its scaling.
#pragma once

#include "core/scalar.hpp"

namespace shoal::functions {

/// The polynomial is I + Q + (P + N) N, where N = F G + H. These five are combinations of A, A^2,
/// A^3 and A^6, and P also has this multiple of I.
inline constexpr double identity_in_p = -11.148502971774368;

/// Calls `use(k, first, second, third, sixth)` with the coefficients of F, G, H, P and Q, for k
/// from 0 to 4.
template <class Use>
SHOAL_DEVICE void for_each_combination(const Use& use) {
  use(0, -0.09214291407138106, -0.007371433125710485, -0.0008190481250789427, 0);
  use(1, 0, -0.10057640075683594, -0.0184478759765625, -0x1p-16);
  use(2, -0.06764045190713819, 0.06759613017704597, 0.029555257042931552, -1.391802575160607e-5);
  use(3, 1.680158138789062, 0.05717798464788655, -0.0069821012248805206, 3.3497501708607054e-5);
  use(4, 0.24591022090110864, 1.3626670832081904, 0.4989210256916943, -0.0006409274300585366);
}

/// The most that |A^6| may be. The remainder is A^18 times a series whose terms are those of exp(A)
/// over 19! or more, so it is below their rounding once |A^6|^3 <= 19! eps / 2. In single precision
/// a larger A would cancel.
template <class R>
inline constexpr R sixth_limit = Limits<R>::single ? 96 : R{2.38};

/// Even where A^6 is small, a norm above 2 to this power would magnify the powers' rounding errors.
inline constexpr int most_size = 6;

/// Below a norm of 2 to this power, the squarings cannot cancel enough to matter.
inline constexpr int most_unwatched_size = 8;

/// A square has cancelled if the terms of a diagonal entry exceed its row by this factor.
inline constexpr int most_cancellation = 32;

}  // namespace shoal::functions
