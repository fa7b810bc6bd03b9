// What the plan of the tridiagonal form hands to its kernel.
#pragma once

#include "platform/launch.hpp"

namespace shoal::tridiagonal_form {

/// Byte offsets of one matrix's arrays from the matrix itself, which comes first.
struct Layout {
  int stride = 0;  ///< of the matrix's columns, in entries
  std::int64_t vector = 0;
  std::int64_t tau = 0;
  std::int64_t bands = 0;
  std::size_t bytes = 0;
};

/// The kernel reduces the lower triangle.
struct Job {
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int n = 0;
  TeamShape shape;
  Layout layout;
  bool on_chip = true;  ///< else the arrays are in the workspace

  Input a;
  Output packed;
  Output diagonal;
  Output coupling;
  Output tau;
  std::int32_t* info = nullptr;
  std::byte* workspace = nullptr;
};

template <Target Where>
struct Kernels {
  static void launch(const Job& job, Queue queue);
};

}  // namespace shoal::tridiagonal_form
