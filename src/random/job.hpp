// What the plans of the random operations hand to their kernels.
#pragma once

#include "core/narrow.hpp"
#include "platform/team_shape.hpp"
#include "shoal/problem.hpp"

namespace shoal::random {

/// The random bytes for one value, or one part of a complex one. JAX draws 8 bits for a bfloat16.
inline int bytes_drawn(Operation operation, Dtype dtype) {
  if (operation == Operation::random_split) return 8;
  return dtype == Dtype::bfloat16 ? 1 : static_cast<int>(input_alignment(dtype));
}

/// The values that a lane works on at once, so that their rounds overlap and one store takes them.
inline constexpr int values_at_once = 4;

struct HashJob {
  std::int64_t batch = 0;
  Input words[4];
  Output hashes[2];
};

/// An integer for each item, of the dtype int32, uint32 or int64.
struct Integers {
  Input at;
  Dtype dtype = Dtype::int32;
};

struct KeyJob {
  std::int64_t batch = 0;
  Integers seed;
  Output key;
};

struct DrawJob {
  Operation operation = Operation::random_bits;
  Dtype dtype = Dtype::uint32;
  NarrowFormat format;
  std::int64_t batch = 0;
  std::int64_t count = 0;  ///< for each key
  std::uint64_t offset = 0;
  bool legacy = false;
  double minval = 0;
  double maxval = 1;

  int span = 0;            ///< the values of one team
  std::int64_t spans = 0;  ///< for each key
  TeamShape shape;

  Input key;
  Integers shift;  ///< null if there is none
  Output values;
};

}  // namespace shoal::random
