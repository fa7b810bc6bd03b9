// One call of a group.
#pragma once

#include <cstddef>
#include <vector>

#include "shoal/plan.hpp"

namespace shoal::group {

struct Member {
  /// `strides` has those of the inputs, whose addresses come with each run. The outputs are packed
  /// and row-major. Throws Error if the problem is not valid.
  Member(const Problem& problem, std::vector<Input> strides, bool with_info);

  Problem problem;
  std::vector<Input> strides;
  std::vector<OperandShape> inputs;
  /// Without the intermediate ones, which the group keeps to itself, and with `info` last if
  /// wanted.
  std::vector<OperandShape> outputs;
  bool with_info;
  std::size_t bytes = 0;  ///< of all those operands
};

/// A member, and the places of its first input and first output among the group's addresses.
struct Entry {
  const Member* member;
  std::size_t input;
  std::size_t output;
};

}  // namespace shoal::group
