// A matrix function that is made from the factors of eigh or svd.
#pragma once

#include <cstdint>
#include <limits>

namespace shoal::eigh_svd {

struct SpectralFunction {
  enum class Kind : std::uint8_t { none, exp, log, power, polar };

  Kind kind = Kind::none;
  bool left = false;    ///< polar: A = P U
  bool proper = false;  ///< polar: U is a rotation
  bool is_whole_power = false;
  double power = 1;
  double floor = -std::numeric_limits<double>::infinity();
  /// (-1)^power, on the principal branch.
  double turn_re = -1;
  double turn_im = 0;
};

}  // namespace shoal::eigh_svd
