// Many calls of one operation, whatever their sizes. Members of about the same size share a batch,
// and on a GPU the batches run side by side.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "group/batch.hpp"

namespace shoal::group {

class Group {
 public:
  /// The members have one operation, with the same options, and must outlive the group. Padding is
  /// work that only a GPU has the room for, so by default only a GPU `pads`. Throws Error.
  Group(std::span<const Member* const> members, Device device, std::optional<bool> pads = {});

  /// To the caller all of it happens on `stream`. Throws Error.
  void run(const Addresses& addresses, Workspace workspace, Stream stream) const;

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// The costliest first.
  [[nodiscard]] const std::vector<Batch>& batches() const { return batches_; }

 private:
  /// Batches that run one after another, and so share a workspace.
  struct Sequence {
    double cost = 0;
    std::size_t bytes = 0;
    std::size_t offset = 0;
  };

  void deal_out_batches();

  Device device_;
  std::size_t input_count_ = 0;
  std::size_t output_count_ = 0;
  std::vector<Batch> batches_;
  std::vector<std::size_t> sequence_of_;
  std::vector<Sequence> sequences_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace shoal::group
