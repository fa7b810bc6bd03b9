#include "group/group.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <map>
#include <utility>

#include "group/side_streams.hpp"
#include "group/tuning.hpp"
#include "shoal/devices.hpp"
#include "shoal/error.hpp"

namespace shoal::group {
namespace {

bool runs_alone(const Member& member) {
  const auto is_wide = [](const Input& strides) {
    return std::max({std::abs(strides.batch_stride), std::abs(strides.row_stride),
                     std::abs(strides.col_stride)}) > std::numeric_limits<std::int32_t>::max();
  };
  return member.problem.batch == 0 || std::ranges::any_of(member.inputs, &OperandShape::empty) ||
         (member.problem.batch >= full_batch && member.bytes >= full_batch_bytes) ||
         std::ranges::any_of(member.strides, is_wide);
}

/// 0 for a size above all the classes.
std::int64_t class_of(std::int64_t size) {
  const auto* const found = std::ranges::lower_bound(size_classes, size);
  return found == std::end(size_classes) ? 0 : *found;
}

using Key = std::array<std::int64_t, 6>;

/// Equal for members that can share a batch.
Key key_of(const Problem& problem, bool pads) {
  const auto dtype = static_cast<std::int64_t>(problem.dtype);
  const bool is_native =
      problem.backend == Backend::automatic || problem.backend == Backend::native;
  const std::int64_t rows = class_of(problem.rows);
  const std::int64_t cols = class_of(problem.cols);
  const std::int64_t sides = class_of(std::max<std::int64_t>(problem.right_hand_sides, 1));
  if (pads && is_native && rows * cols * sides > 0 && padding_of(problem))
    return {dtype, 1, rows, cols, sides, static_cast<std::int64_t>(problem.rows < problem.cols)};
  return {dtype, 0, problem.rows, problem.cols, problem.right_hand_sides, problem.reflectors};
}

/// About proportional to the time that a batch takes: its longest chain of steps, or its work.
double cost_of(const Batch& batch) {
  const Problem& problem = batch.plan().problem;
  const auto shorter = static_cast<double>(std::min(problem.rows, problem.cols));
  const auto entries = static_cast<double>(problem.batch * problem.rows * problem.cols);
  return shorter * (1 + entries / (1 << 22));
}

}  // namespace

Group::Group(std::span<const Member* const> members, Device device, std::optional<bool> pads)
    : device_(device) {
  struct Open {
    std::vector<Entry> entries;
    std::size_t bytes = 0;
  };
  std::map<Key, Open> open;
  for (const Member* member : members) {
    const Entry entry{member, input_count_, output_count_};
    input_count_ += member->inputs.size();
    output_count_ += member->outputs.size();
    if (runs_alone(*member)) {
      batches_.emplace_back(std::vector{entry}, device);
      continue;
    }
    Open& own = open[key_of(member->problem, pads.value_or(device.platform != Platform::cpu))];
    if (!own.entries.empty() && own.bytes + member->bytes > max_stacked_bytes)
      batches_.emplace_back(std::exchange(own, {}).entries, device);
    own.entries.push_back(entry);
    own.bytes += member->bytes;
  }
  for (auto& [key, own] : open) batches_.emplace_back(std::move(own.entries), device);
  std::ranges::sort(batches_, std::greater{}, cost_of);
  deal_out_batches();
}

void Group::deal_out_batches() {
  const std::size_t most = device_.platform == Platform::cpu ? 1 : max_streams;
  for (const Batch& batch : batches_) {
    const std::size_t bytes = batch.workspace_bytes();
    if (sequences_.empty() ||
        (sequences_.size() < most && workspace_bytes_ + bytes <= max_concurrent_bytes))
      sequences_.emplace_back();
    const auto least = std::ranges::min_element(sequences_, {}, &Sequence::cost);
    sequence_of_.push_back(least - sequences_.begin());
    least->cost += 1 + cost_of(batch);
    workspace_bytes_ += std::max(least->bytes, bytes) - least->bytes;
    least->bytes = std::max(least->bytes, bytes);
  }
  for (std::size_t k = 1; k < sequences_.size(); ++k)
    sequences_[k].offset = sequences_[k - 1].offset + sequences_[k - 1].bytes;
}

void Group::run(const Addresses& addresses, Workspace workspace, Stream stream) const {
  if (addresses.inputs.size() != input_count_ || addresses.outputs.size() != output_count_ ||
      workspace.bytes < workspace_bytes_) {
    throw Error(Status::invalid_argument, "grouped: expected every operand, and the workspace");
  }
  on_side_streams(device_, stream, sequences_.size(), [&](std::span<const Stream> streams) {
    for (std::size_t k = 0; k < batches_.size(); ++k) {
      const std::size_t own = sequence_of_[k];
      batches_[k].run(addresses, static_cast<std::byte*>(workspace.data) + sequences_[own].offset,
                      streams[own]);
    }
  });
}

}  // namespace shoal::group
