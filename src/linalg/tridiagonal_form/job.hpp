// What the plan of the tridiagonal form hands to its kernels.
#pragma once

#include "linalg/blocked/screening_job.hpp"
#include "platform/team_shape.hpp"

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

  Input a;
  Output packed;
  Output diagonal;
  Output coupling;
  Output tau;
  std::int32_t* info = nullptr;
};

/// The last step of the blocked route: writes the outputs, packed and at the input's scale. A
/// thread block takes one blocked::Square.
struct Packing {
  static constexpr int max_registers = 96;

  blocked::Record record;
  blocked::Matrices a;
  blocked::Matrices reduced;
  blocked::Matrices packed;
  blocked::Matrices diagonal;
  blocked::Matrices coupling;
  blocked::Matrices tau;  ///< written by the reduction; only a failure changes it
  std::int32_t* info;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::tridiagonal_form
