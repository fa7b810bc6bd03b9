#include "group/batch.hpp"

#include <algorithm>
#include <utility>

#include "core/arena.hpp"
#include "core/views.hpp"
#include "group/tuning.hpp"
#include "platform/launch.hpp"

namespace shoal::group {
namespace {

/// The least problem that holds them all. Its longer side has at least as much padding as its
/// shorter, so that the padding adds no singular value of zero.
Problem enclosing(const std::vector<Entry>& entries) {
  Problem whole = entries.front().member->problem;
  std::int64_t shorter = 0;
  std::int64_t taller = 0;
  std::int64_t wider = 0;
  whole.batch = 0;
  for (const Entry& entry : entries) {
    const Problem& own = entry.member->problem;
    whole.batch += own.batch;
    whole.right_hand_sides = std::max(whole.right_hand_sides, own.right_hand_sides);
    shorter = std::max(shorter, std::min(own.rows, own.cols));
    taller = std::max(taller, own.rows - own.cols);
    wider = std::max(wider, own.cols - own.rows);
  }
  whole.rows = shorter + taller;
  whole.cols = shorter + wider;
  return whole;
}

TeamShape block_for(std::int64_t entries, int on_chip_bytes) {
  return {TeamKind::block, std::max(lanes_for(entries / 4, max_copy_lanes), 64), 1, on_chip_bytes};
}

Piece piece_of(void* data, const Input& strides, const OperandShape& shape) {
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  return {
      data, narrow(strides.batch_stride), narrow(strides.row_stride), narrow(strides.col_stride),
      0,    narrow(shape.rows),           narrow(shape.cols)};
}

}  // namespace

Batch::Batch(std::vector<Entry> entries, Device device) : entries_(std::move(entries)) {
  Problem problem = enclosing(entries_);
  const auto is_smaller = [&](const Entry& entry) {
    return entry.member->problem.rows != problem.rows || entry.member->problem.cols != problem.cols;
  };
  if (std::ranges::any_of(entries_, is_smaller)) {
    padding_ = padding_of(problem).value_or(Padding{});
    problem.backend = Backend::native;
  }
  plan_ = shoal::plan(problem, device);

  Arena arena;
  const auto take = [&](std::size_t bytes) {
    return arena.take(problem.batch * bytes, workspace_alignment);
  };
  const auto stack_of = [&](const OperandShape& shape, bool is_needed) {
    return Stack{shape, is_needed ? take(shape.rows * shape.cols * size_of(shape.dtype)) : -1};
  };
  const Member& first = *entries_.front().member;
  const std::size_t shown = first.outputs.size() - (first.with_info ? 1 : 0);
  const bool is_stacked = entries_.size() > 1;
  for (const OperandShape& shape : input_shapes(problem))
    inputs_.push_back(stack_of(shape, is_stacked));
  for (const OperandShape& shape : output_shapes(problem))
    outputs_.push_back(stack_of(shape, is_stacked || outputs_.size() >= shown));
  if (first.with_info) info_ = stack_of(first.outputs.back(), is_stacked);
  if (padding_.values >= 0) {
    extents_ = take(sizeof(Extent));
    kept_ = take(outputs_[padding_.values].shape.rows * sizeof(std::int32_t));
  }
  scratch_ = arena.take(plan_.workspace_bytes, workspace_alignment);
  workspace_bytes_ = round_up(arena.size(), workspace_alignment);
}

/// `locate(entry)` gives that member's Piece of the operand.
template <class Job, class Locate>
void Batch::transfer(Job job, const Stack& stack, std::byte* workspace, Stream stream,
                     const Locate& locate) const {
  if (stack.shape.empty()) return;
  job.stack = workspace + stack.offset;
  job.rows = static_cast<int>(stack.shape.rows);
  job.cols = static_cast<int>(stack.shape.cols);
  job.band = std::min(divide_up(entries_in_a_band, job.cols), job.rows);
  const std::int64_t entries = std::int64_t{job.band} * job.cols;
  job.shape = block_for(entries, 0);
  if (plan_.device.platform == Platform::cpu)
    job.shape.on_chip_stride = static_cast<int>(std::min<std::int64_t>(entries, entries_in_a_band));
  for (const Entry& entry : entries_) {
    Piece& piece = job.pieces[job.count++] = locate(entry);
    piece.first = job.end;
    job.end += static_cast<int>(entry.member->problem.batch);
    if (job.count < Transfer::max_pieces && &entry != &entries_.back()) continue;
    if (stack.shape.dtype == Dtype::int32) {
      launch<std::int32_t>(job, {plan_.device, stream});
    } else {
      launch(job, stack.shape.dtype, {plan_.device, stream});
    }
    job.count = 0;
  }
}

void Batch::sift(const Buffers& buffers, std::byte* workspace, Stream stream) const {
  const auto count = static_cast<int>(outputs_[padding_.values].shape.rows);
  const SiftJob job{
      .a = buffers.inputs[0],
      .b = buffers.inputs.size() > 1 ? buffers.inputs[1] : Input{},
      .values = as_input(buffers.outputs[padding_.values]),
      .vectors = padding_.vectors >= 0 ? as_input(buffers.outputs[padding_.vectors]) : Input{},
      .rows = static_cast<int>(plan_.problem.rows),
      .count = count,
      .slots = plan_.problem.batch,
      .extents = reinterpret_cast<const Extent*>(workspace + extents_),
      .kept = reinterpret_cast<std::int32_t*>(workspace + kept_),
      .shape = block_for(std::int64_t{4} * count, count)};
  launch(job, plan_.problem.dtype, {plan_.device, stream});
}

void Batch::run(const Addresses& addresses, std::byte* workspace, Stream stream) const {
  const Entry& first = entries_.front();
  const bool is_stacked = entries_.size() > 1;
  std::vector<Input> inputs;
  for (const Stack& stack : inputs_) {
    const std::size_t k = inputs.size();
    if (!is_stacked) {
      inputs.push_back(first.member->strides[k]);
      inputs.back().data = addresses.inputs[first.input + k];
      continue;
    }
    inputs.push_back(
        Input::row_major(workspace + stack.offset, stack.shape.rows, stack.shape.cols));
    GatherJob job;
    if (k < padding_.inputs.size()) job.fill = padding_.inputs[k];
    if (k == 0 && extents_ >= 0) job.extents = reinterpret_cast<Extent*>(workspace + extents_);
    transfer(job, stack, workspace, stream, [&](const Entry& entry) {
      return piece_of(addresses.inputs[entry.input + k], entry.member->strides[k],
                      entry.member->inputs[k]);
    });
  }

  const auto place_of = [&](const Stack& stack, std::size_t k) -> void* {
    return stack.offset >= 0 ? workspace + stack.offset : addresses.outputs[first.output + k];
  };
  std::vector<Output> outputs;
  outputs.reserve(outputs_.size());
  for (const Stack& stack : outputs_) {
    outputs.push_back(
        Output::row_major(place_of(stack, outputs.size()), stack.shape.rows, stack.shape.cols));
  }
  const std::size_t last = first.member->outputs.size() - 1;
  const bool with_info = first.member->with_info;
  const Buffers buffers{inputs, outputs,
                        static_cast<std::int32_t*>(with_info ? place_of(info_, last) : nullptr)};
  shoal::run(plan_, buffers, {workspace + scratch_, plan_.workspace_bytes}, stream);
  if (!is_stacked) return;

  if (kept_ >= 0) sift(buffers, workspace, stream);
  for (std::size_t k = 0; k <= last; ++k) {
    const bool is_info = with_info && k == last;
    ScatterJob job;
    if (!is_info && k < padding_.outputs.size()) job.take = padding_.outputs[k];
    if (kept_ >= 0) {
      job.kept = reinterpret_cast<const std::int32_t*>(workspace + kept_);
      job.kept_stride = static_cast<int>(outputs_[padding_.values].shape.rows);
    }
    transfer(job, is_info ? info_ : outputs_[k], workspace, stream, [&](const Entry& entry) {
      const OperandShape& shape = entry.member->outputs[k];
      return piece_of(addresses.outputs[entry.output + k],
                      Input::row_major(nullptr, shape.rows, shape.cols), shape);
    });
  }
}

}  // namespace shoal::group
