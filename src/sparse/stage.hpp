// What the sparse plans are made of. A stage is laid out from the problem alone, which fixes the
// workspace, and learns of the device only when it runs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena.hpp"
#include "core/views.hpp"
#include "shoal/devices.hpp"
#include "sparse/matrices.hpp"
#include "sparse/tuning.hpp"

namespace shoal::sparse {

struct Context {
  Device device;
  const DeviceProperties& properties;
  std::int64_t batch = 0;
  void* workspace = nullptr;
  Stream stream = nullptr;

  [[nodiscard]] bool on_cpu() const { return device.platform == Platform::cpu; }
};

/// An array in the workspace for each matrix. Those of the whole batch lie together.
class Region {
 public:
  Region() = default;

  Region(Arena& arena, std::size_t entry_bytes, std::int64_t rows, std::int64_t cols = 1)
      : bytes_(round_up(rows * cols * entry_bytes, workspace_alignment)),
        offset_(arena.take(bytes_, workspace_alignment)),
        entry_bytes_(entry_bytes),
        cols_(cols) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// The arrays in the context's workspace, row-major; null if they are empty.
  [[nodiscard]] Output in(const Context& context) const {
    if (bytes_ == 0) return {};
    return {static_cast<std::byte*>(context.workspace) + offset_ * context.batch,
            static_cast<std::int64_t>(bytes_ / entry_bytes_), cols_, 1};
  }

 private:
  std::size_t bytes_ = 0;
  std::int64_t offset_ = 0;
  std::size_t entry_bytes_ = 1;
  std::int64_t cols_ = 1;
};

inline std::size_t index_bytes(const Matrices& a) { return a.wide ? 8 : 4; }

inline std::size_t sum_bytes(const Matrices& a) {
  return is_narrow(a.dtype) ? sizeof(float) : size_of(a.dtype);
}

inline std::size_t long_sum_bytes(const Matrices& a) { return is_complex(a.dtype) ? 16 : 8; }

inline bool is_small(const Matrices& a, const Tuning& tuning) {
  return a.entries * (size_of(a.dtype) + index_bytes(a)) <= tuning.small_bytes &&
         larger(a.rows, a.cols) * sizeof(std::int32_t) <= tuning.small_bytes;
}

}  // namespace shoal::sparse
