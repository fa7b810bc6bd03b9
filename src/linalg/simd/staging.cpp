#include "linalg/simd/staging.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/views.hpp"

namespace shoal::simd {

/// The pieces of a transfer, which depend on the layouts at its two ends and on no address.
struct Table {
  struct Layout {
    std::int64_t rows;
    std::int64_t cols;
    std::int64_t row_stride;
    std::int64_t col_stride;
    int first_slot;
    int stride;
    int number_bytes;
    Dtype dtype;
    direct::Part part;
    bool stores;

    bool operator==(const Layout&) const = default;
  };

  Layout layout;
  std::vector<Piece> pieces;
  bool in_blocks;
};

namespace {

constexpr int block_bytes = 16;
/// In place of the slot of a number that need not be loaded.
constexpr int unwanted = -1;

int parts_of(Dtype dtype) { return is_complex(dtype) ? 2 : 1; }

Table make_table(const Table::Layout& layout) {
  const auto [rows, cols, row_stride, col_stride, first_slot, stride, number_bytes, dtype, part,
              stores] = layout;
  const int parts = parts_of(dtype);
  const bool integers = dtype == Dtype::int32;
  const auto entry_bytes = static_cast<std::int64_t>(size_of(dtype));
  const std::int64_t bytes = entry_bytes / parts;

  // A *run* is a stretch of consecutive numbers: the whole matrix, a line of it, or one entry.
  const bool by_rows = rows == 1 || (cols > 1 && std::abs(col_stride) < std::abs(row_stride));
  const std::int64_t lines = by_rows ? rows : cols;
  const std::int64_t length = by_rows ? cols : rows;
  const std::int64_t step = by_rows ? col_stride : row_stride;
  const std::int64_t line_step = by_rows ? row_stride : col_stride;
  std::int64_t run_entries = step == 1 ? length : 1;
  if (step == 1 && line_step == length) run_entries *= lines;

  std::vector<int> in_order(rows * cols * parts);
  int* next = in_order.data();
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t k = 0; k < length; ++k) {
      const std::int64_t i = by_rows ? line : k;
      const std::int64_t j = by_rows ? k : line;
      const bool inside = static_cast<int>(part) * (i - j) >= 0;
      const int slot = first_slot + static_cast<int>(i + j * stride) * parts;
      const int outside = stores ? zero_slot : unwanted;
      *next++ = inside ? slot : outside;
      if (parts == 2) *next++ = inside ? slot + 1 : outside;
    }
  }

  const std::int64_t run = run_entries * parts;
  const std::int64_t block = block_bytes / number_bytes;
  const std::int64_t size = !integers && run >= block ? block : 1;
  Table table{layout, {}, size > 1};
  table.pieces.reserve(in_order.size() / size + lines);
  for (std::int64_t entry = 0; entry < rows * cols; entry += run_entries) {
    const std::int64_t start = (entry / length * line_step + entry % length * step) * entry_bytes;
    for (std::int64_t done = 0; done < run; done += size) {
      const std::int64_t first = std::min(done, run - size);  // the last piece may overlap
      const int* const slots = &in_order[entry * parts + first];
      if (std::all_of(slots, slots + size, [](int slot) { return slot == unwanted; })) continue;
      Piece& piece = table.pieces.emplace_back(Piece{start + first * bytes, {}});
      for (int u = 0; u < size; ++u) piece.slots[u] = slots[u] == unwanted ? spare_slot : slots[u];
    }
  }
  return table;
}

/// A thread keeps its latest tables, since to make one takes as long as to move many matrices by
/// it.
std::shared_ptr<const Table> table_for(const Table::Layout& layout) {
  constexpr std::size_t most = 16;
  thread_local std::vector<std::shared_ptr<const Table>> kept;
  for (const auto& table : kept) {
    if (table->layout == layout) return table;
  }
  if (kept.size() == most) kept.erase(kept.begin());
  return kept.emplace_back(std::make_shared<const Table>(make_table(layout)));
}

}  // namespace

Staging::Staging(Dtype dtype) : number_bytes_(static_cast<int>(input_alignment(dtype))) {
  transfers_.reserve(6);
  tables_.reserve(6);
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
  const Table& table = *tables_.emplace_back(
      table_for({rows, cols, operand.row_stride, operand.col_stride, place.slot, place.stride,
                 number_bytes_, dtype, part, stores}));
  transfers_.push_back(
      {.data = const_cast<std::byte*>(static_cast<const std::byte*>(operand.data)),
       .batch_bytes = operand.batch_stride * static_cast<std::int64_t>(size_of(dtype)),
       .integers = dtype == Dtype::int32,
       .pieces = table.pieces.data(),
       .count = static_cast<int>(table.pieces.size()),
       .in_blocks = table.in_blocks});
}

Traffic Staging::traffic() const {
  return {transfers_.data(), loads_, static_cast<int>(transfers_.size()) - loads_, slots_};
}

}  // namespace shoal::simd
