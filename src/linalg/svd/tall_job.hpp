// What svd hands to the kernel that factors a tall matrix by QR, and multiplies by its Q.
#pragma once

#include "linalg/spectral/job.hpp"

namespace shoal::svd {

enum class TallStage : std::uint8_t {
  reduce,    ///< factors A in the workspace, and leaves R there
  expand,    ///< multiplies that Q into U, which holds the vectors of R
  complete,  ///< factors a thin U on chip, and adds the columns that its Q has beyond it
};

/// The columns of U that one team computes.
inline constexpr int chunk_columns = 64;

struct TallJob {
  TallStage stage = TallStage::reduce;
  /// Its layout has the stride of the reflectors and the offset of their tau.
  spectral::Job job;
  std::int64_t overlaps = 0;
  std::int64_t triangle = 0;  ///< R, with no gaps between its columns
  std::int64_t exponent = 0;  ///< an int that undoes its scaling
  int first_column = 0;       ///< of U, that this stage writes
  int chunks = 1;             ///< teams for each matrix
};

template <Target Where, class T>
void launch_tall(const TallJob& tall, std::int64_t batch, const TeamShape& shape, Queue queue);

}  // namespace shoal::svd
