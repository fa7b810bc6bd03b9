// The operands of Cholesky's kernel. `bind` transposes an upper problem, so it is always the lower.
#pragma once

#include "core/compiler.hpp"
#include "linalg/direct/job.hpp"

namespace shoal::cholesky {

struct Task {
  Input a;
  Output factor;
  bool partial = false;

  static constexpr int tile_width(bool /*is_complex*/) { return 4; }
  static direct::Needs needs(const Problem& problem);
  static Task bind(const Problem& problem, const Buffers& buffers);

  template <class Frame>
  SHOAL_DEVICE void run(const Frame& frame) const;
};

}  // namespace shoal::cholesky
