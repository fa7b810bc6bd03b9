// The members of a group that are solved by one plan.
#pragma once

#include <span>
#include <vector>

#include "group/member.hpp"
#include "group/padding.hpp"

namespace shoal::group {

/// Of all the members' inputs, and of all their outputs, in order.
struct Addresses {
  std::span<void* const> inputs;
  std::span<void* const> outputs;
};

/// One member runs in place. Several are gathered into stacks, and their results scattered.
class Batch {
 public:
  /// The entries have one shape, or else they have a Padding and are all tall or all wide.
  Batch(std::vector<Entry> entries, Device device);

  void run(const Addresses& addresses, std::byte* workspace, Stream stream) const;

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  /// An operand of the plan, with its offset in the workspace if it lives there.
  struct Stack {
    OperandShape shape;
    std::int64_t offset = -1;
  };

  template <class Job, class Locate>
  void transfer(Job job, const Stack& stack, std::byte* workspace, Stream stream,
                const Locate& locate) const;
  void sift(const Buffers& buffers, std::byte* workspace, Stream stream) const;

  std::vector<Entry> entries_;
  Plan plan_;
  Padding padding_;
  std::vector<Stack> inputs_;
  std::vector<Stack> outputs_;
  Stack info_;
  std::int64_t extents_ = -1;
  std::int64_t kept_ = -1;
  std::int64_t scratch_ = 0;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace shoal::group
