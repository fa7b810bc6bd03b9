// For the routes that hand single matrices of a batch to another library, or to the native route.
#pragma once

#include <cstdint>
#include <vector>

#include "linalg/shapes.hpp"
#include "shoal/plan.hpp"

namespace shoal {

/// The buffers of a batch, from one of its matrices on.
class OneMatrix {
 public:
  OneMatrix(const Buffers& batch, const Signature& shapes, std::int64_t index);

  /// They last as long as this does.
  [[nodiscard]] Buffers buffers() const { return {inputs_, outputs_, info_}; }

 private:
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::int32_t* info_;
};

Plan plan_one_natively(Problem problem, Device device);

}  // namespace shoal
