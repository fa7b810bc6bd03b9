#include "linalg/eig/layout.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "core/views.hpp"

namespace shoal::eig {

void bind(Request& request, const Problem& problem, const Buffers& buffers) {
  const Options& options = problem.options;
  const bool is_eig = problem.operation == Operation::eig;
  auto next = buffers.outputs.begin();
  request = {.operation = problem.operation,
             .options = options,
             .n = static_cast<int>(problem.rows),
             .a = buffers.inputs[0],
             .values = {},
             .form = {},
             .vectors = {},
             .left_vectors = {},
             .info = buffers.info};
  if (!is_eig) request.form = *next++;
  if (is_eig || options.packed) request.values = *next++;
  if (options.left) request.left_vectors = *next++;
  if (options.vectors && !options.packed) request.vectors = *next;
}

bool needs_vectors(const Problem& problem) {
  return (problem.options.vectors && !problem.options.packed) || problem.options.left;
}

bool has_eigenvectors(const Problem& problem) {
  return problem.operation == Operation::eig && needs_vectors(problem);
}

void make_room_to_refine(Layout& layout, const Problem& problem, bool may_use_workspace) {
  if (!has_eigenvectors(problem)) return;
  const std::size_t bytes =
      refinement_entries(problem.rows, is_complex(problem.dtype)) * size_of(problem.dtype);
  if (bytes <= layout.on_chip_bytes) return;
  layout.refines_off_chip = may_use_workspace;
  if (may_use_workspace) {
    layout.workspace_bytes = round_up(bytes, workspace_alignment);
  } else {
    layout.on_chip_bytes = bytes;
  }
}

Layout make_layout(const Problem& problem, Residence residence, std::size_t log_bytes,
                   int reduction_entries) {
  const auto n = static_cast<std::size_t>(problem.rows);
  const std::size_t element = size_of(problem.dtype);
  const bool values_only = problem.operation == Operation::eig && !needs_vectors(problem);
  const bool on_chip = residence == Residence::on_chip;
  const bool iterates = problem.operation != Operation::hessenberg;

  Layout layout;
  Arena chip;
  Arena workspace;

  // The log is first, to be aligned for wide loads. Nothing in `spare` lives as long as a sweep.
  const std::size_t spare_bytes = n * size_of(complex_dtype(problem.dtype));
  if (!iterates) log_bytes = 0;
  layout.log = chip.take(std::max(log_bytes, spare_bytes), element);
  layout.spare = layout.log;

  // An odd stride avoids bank conflicts along a row.
  layout.square_stride = static_cast<int>(on_chip ? n | 1U : n);
  const std::size_t square_bytes = ((n - 1) * layout.square_stride + n + 1) * element;
  if (on_chip) {
    layout.square = chip.take(square_bytes, element);
    const bool both_sides = problem.options.left && problem.options.vectors;
    layout.left_square = both_sides ? chip.take(square_bytes, element) : layout.square;
  } else if (values_only) {
    layout.square = workspace.take(square_bytes, element);
  }

  if (iterates) {
    const std::size_t packed_bytes =
        HessenbergView<float, Memory::device>::packed_size(n) * element;
    layout.in_place = on_chip && !needs_vectors(problem);
    layout.hessenberg = layout.in_place ? layout.square : chip.take(packed_bytes, element);
    if (problem.options.left) layout.left_hessenberg = chip.take(packed_bytes, element);
    layout.balance = chip.take(n * sizeof(std::uint16_t), sizeof(std::uint16_t));
  }

  // Until the reduction is over, the room for H is free.
  const auto packed = static_cast<int>(HessenbergView<float, Memory::device>::packed_size(n));
  const bool borrows =
      iterates && !layout.in_place && 0 < reduction_entries && reduction_entries <= packed;
  layout.reduction = borrows ? layout.hessenberg : chip.take(reduction_entries * element, element);
  layout.reduction_entries = borrows ? packed : reduction_entries;

  layout.on_chip_bytes = chip.size();
  layout.workspace_bytes = round_up(workspace.size(), workspace_alignment);
  return layout;
}

}  // namespace shoal::eig
