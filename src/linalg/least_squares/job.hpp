// What the plans of lstsq and pinv hand to the kernels that follow the svd.
#pragma once

#include "platform/team_shape.hpp"

namespace shoal::least_squares {

enum class Method : std::uint8_t {
  inverse,   ///< pinv: one product
  products,  ///< two products, with U^H b in the workspace between them
  columns,   ///< a team for each right-hand side, with its vectors on chip
};

struct Job {
  Method method = Method::inverse;
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int rows = 0;
  int cols = 0;
  int sides = 0;  ///< the columns of x
  double rtol = 0;

  /// The teams of Method::columns, or those that add up the segments of Method::products.
  TeamShape shape;
  TeamShape overflow_shape;
  /// columns: whether the teams have room to refine.
  bool refined = false;
  /// products: U^H b is a sum over segments of so many rows.
  int segment_rows = 0;
  int segments = 0;

  Input a;
  Input b;
  Output x;
  Output rank;  ///< null for pinv
  Output u;
  Output s;
  Output vh;
  void* workspace = nullptr;

  [[nodiscard]] constexpr int values() const { return rows < cols ? rows : cols; }
};

}  // namespace shoal::least_squares
