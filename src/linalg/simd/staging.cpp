#include "linalg/simd/staging.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/views.hpp"

namespace shoal::simd {
namespace {

constexpr int block_bytes = 16;
/// In place of the slot of a number that need not be loaded.
constexpr int unwanted = -1;

int parts_of(Dtype dtype) { return is_complex(dtype) ? 2 : 1; }

}  // namespace

Staging::Staging(Dtype dtype) : number_bytes_(static_cast<int>(input_alignment(dtype))) {
  transfers_.reserve(6);
}

Place Staging::take(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  // With a stride that is a power of two, a row would fall in a few sets of the cache.
  const Place place{slots_, static_cast<int>(rows % 8 == 0 ? rows + 1 : rows)};
  slots_ += static_cast<int>(place.stride * cols * parts_of(dtype));
  return place;
}

void Staging::load(const Input& from, Place to, Dtype dtype, std::int64_t rows, std::int64_t cols,
                   Part part) {
  add(from, to, dtype, rows, cols, part, false);
  loads_ = static_cast<int>(transfers_.size());
}

void Staging::store(Place from, const Output& to, Dtype dtype, std::int64_t rows, std::int64_t cols,
                    Part part) {
  add(as_input(to), from, dtype, rows, cols, part, true);
}

void Staging::add(const Input& operand, Place place, Dtype dtype, std::int64_t rows,
                  std::int64_t cols, Part part, bool stores) {
  if (operand.data == nullptr || rows == 0 || cols == 0) return;
  const int parts = parts_of(dtype);
  const bool integers = dtype == Dtype::int32;
  const auto entry_bytes = static_cast<std::int64_t>(size_of(dtype));
  const std::int64_t bytes = entry_bytes / parts;

  // A *run* is a stretch of consecutive numbers: the whole matrix, a line of it, or one entry.
  const bool by_rows =
      rows == 1 || (cols > 1 && std::abs(operand.col_stride) < std::abs(operand.row_stride));
  const std::int64_t lines = by_rows ? rows : cols;
  const std::int64_t length = by_rows ? cols : rows;
  const std::int64_t step = by_rows ? operand.col_stride : operand.row_stride;
  const std::int64_t line_step = by_rows ? operand.row_stride : operand.col_stride;
  std::int64_t run_entries = step == 1 ? length : 1;
  if (step == 1 && line_step == length) run_entries *= lines;

  run_.resize(rows * cols * parts);
  int* next = run_.data();
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t k = 0; k < length; ++k) {
      const std::int64_t i = by_rows ? line : k;
      const std::int64_t j = by_rows ? k : line;
      const bool inside = static_cast<int>(part) * (i - j) >= 0;
      const int slot = place.slot + static_cast<int>(i + j * place.stride) * parts;
      const int outside = stores ? zero_slot : unwanted;
      *next++ = inside ? slot : outside;
      if (parts == 2) *next++ = inside ? slot + 1 : outside;
    }
  }

  const std::int64_t run = run_entries * parts;
  const std::int64_t block = block_bytes / number_bytes_;
  const std::int64_t size = !integers && run >= block ? block : 1;
  const std::size_t before = pieces_.size();
  pieces_.reserve(before + run_.size() / size + lines);
  for (std::int64_t entry = 0; entry < rows * cols; entry += run_entries) {
    const std::int64_t start = (entry / length * line_step + entry % length * step) * entry_bytes;
    for (std::int64_t done = 0; done < run; done += size) {
      const std::int64_t first = std::min(done, run - size);  // the last piece may overlap
      const int* const slots = &run_[entry * parts + first];
      if (std::all_of(slots, slots + size, [](int slot) { return slot == unwanted; })) continue;
      Piece& piece = pieces_.emplace_back(Piece{start + first * bytes, {}});
      for (int u = 0; u < size; ++u) piece.slots[u] = slots[u] == unwanted ? spare_slot : slots[u];
    }
  }
  const auto count = static_cast<int>(pieces_.size() - before);
  transfers_.push_back({.data = const_cast<std::byte*>(static_cast<const std::byte*>(operand.data)),
                        .batch_bytes = operand.batch_stride * entry_bytes,
                        .integers = integers,
                        .pieces = nullptr,
                        .count = count,
                        .in_blocks = size > 1});
}

Traffic Staging::traffic() {
  const Piece* next = pieces_.data();
  for (Transfer& transfer : transfers_) {
    transfer.pieces = next;
    next += transfer.count;
  }
  return {transfers_.data(), loads_, static_cast<int>(transfers_.size()) - loads_};
}

}  // namespace shoal::simd
