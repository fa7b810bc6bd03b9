#include "linalg/eig/layout.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "core/views.hpp"

namespace shoal::eig {

bool needs_vectors(const Problem& problem) {
  return (problem.options.vectors && !problem.options.packed) || problem.options.left;
}

Layout make_layout(const Problem& problem, Residence residence, std::size_t log_bytes) {
  const auto n = static_cast<std::size_t>(problem.rows);
  const std::size_t element = size_of(problem.dtype);
  const bool values_only = problem.operation == Operation::eig && !needs_vectors(problem);
  const bool on_chip = residence == Residence::on_chip;
  const bool off_chip = residence == Residence::off_chip;
  const bool iterates = problem.operation != Operation::hessenberg;

  Layout layout;
  Arena chip;
  Arena workspace;
  Arena& near = off_chip ? workspace : chip;

  // The log is first, to be aligned for wide loads. Nothing in `spare` lives as long as a sweep.
  const std::size_t spare_bytes = n * size_of(complex_dtype(problem.dtype));
  if (!iterates) log_bytes = 0;
  layout.log = chip.take(off_chip ? log_bytes : std::max(log_bytes, spare_bytes), element);
  layout.spare = off_chip ? workspace.take(spare_bytes, element) : layout.log;

  // With an odd stride, the entries of a row are in different banks.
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
    layout.in_place = on_chip ? !needs_vectors(problem) : off_chip && values_only;
    layout.hessenberg = layout.in_place ? layout.square : near.take(packed_bytes, element);
    if (problem.options.left) layout.left_hessenberg = near.take(packed_bytes, element);
    layout.balance = near.take(n * sizeof(std::uint16_t), sizeof(std::uint16_t));
  }

  layout.on_chip_bytes = chip.size();
  layout.workspace_bytes = round_up(workspace.size(), workspace_alignment);
  return layout;
}

}  // namespace shoal::eig
