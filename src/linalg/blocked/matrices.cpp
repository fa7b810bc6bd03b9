#include "linalg/blocked/matrices.hpp"

#include "shoal/error.hpp"

namespace shoal::blocked {

Matrices Scratch::take(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  const std::size_t column = round_up(rows * size_of(dtype), workspace_alignment);
  void* const data = rest().data;
  arena_.take(column * cols, workspace_alignment);
  if (bytes() * batch_ > workspace_.bytes) {
    throw Error(Status::invalid_argument, "a step needs more workspace than its plan asked for");
  }
  const auto stride = static_cast<std::int64_t>(column / size_of(dtype));
  return matrices_of(Output::column_major(data, stride, cols), dtype, rows, cols);
}

Workspace Scratch::rest() const {
  const std::size_t used = bytes() * batch_;
  if (used == 0) return workspace_;
  return {static_cast<std::byte*>(workspace_.data) + used, workspace_.bytes - used};
}

}  // namespace shoal::blocked
