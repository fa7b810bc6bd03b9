// The product of team/product.hpp for large matrices in device memory. A thread block copies the
// next chunk of both operands on chip while it multiplies this one.
#pragma once

#include "platform/async_copy.hpp"
#include "team/staged_shape.hpp"
#include "team/workers.hpp"

namespace shoal {

/// Starts to copy a region of at most so many Rows to columns that are Stride apart. The source's
/// columns and the region's first row are aligned to 16 bytes.
template <int Rows, int Stride, concepts::Team Team, class V>
SHOAL_DEVICE void start_chunk(const Team& team, V* to, const MatrixView<V, Memory::device>& from,
                              const Region& region) {
  using Bytes = Packet<float>;
  constexpr unsigned length = Rows * sizeof(V) / sizeof(Bytes);
  const unsigned at = team.rank() % length;
  const auto step = static_cast<int>(team.size() / length);
  const auto first = static_cast<int>(team.rank() / length);
  if (at * sizeof(Bytes) >= region.rows * sizeof(V) || first == step) return;
  auto* target = reinterpret_cast<Bytes*>(to + first * Stride) + at;
  const V* source = &from(region.row, region.col + first);
  SHOAL_UNROLL(1)
  for (int j = first; j < region.cols; j += step) {
    start_copy(target, reinterpret_cast<const Bytes*>(source) + at, true);
    target += step * (Stride * sizeof(V) / sizeof(Bytes));
    source += step * from.col_stride;
  }
}

/// `multiply_region` of a, or its adjoint, and b. The region is within a StagedShape's tile, and
/// the block has a warp for each of its patches and a multiple of 128 lanes. The caller syncs
/// before and after.
template <bool Adjoint, concepts::Team Team, class V, class Start, class Store>
SHOAL_DEVICE void multiply_staged(const Team& team, bool tensor_cores, std::byte* on_chip,
                                  const Region& region, int depth,
                                  const MatrixView<V, Memory::device>& a,
                                  const MatrixView<V, Memory::device>& b, const Start& start,
                                  const Store& store) {
  using Chunk = MatrixView<V, Memory::on_chip>;
  constexpr StagedShape shape{parts_in<V>, sizeof(V)};
  constexpr int deep = shape.depth();
  constexpr int left_stride = Adjoint ? shape.depth_stride() : shape.rows_stride();
  constexpr int right_stride = shape.depth_stride();
  constexpr int entries = shape.entries();
  constexpr int left_entries = shape.left_entries();
  [[maybe_unused]] constexpr int most_rows = shape.rows();
  using Shape = LaneTile<shape.lane_rows(), shape.lane_cols()>;

  const auto memory = [&](int done) {
    return reinterpret_cast<V*>(on_chip) + (done / deep & 1) * entries;
  };
  const auto fetch = [&](int done) {
    const int count = smaller(depth - done, +deep);
    if constexpr (Adjoint) {
      start_chunk<deep, left_stride>(team, memory(done), a, {done, region.row, count, region.rows});
    } else {
      start_chunk<most_rows, left_stride>(team, memory(done), a,
                                          {region.row, done, region.rows, count});
    }
    start_chunk<deep, right_stride>(team, memory(done) + left_entries, b,
                                    {done, region.col, count, region.cols});
  };
  fetch(0);

  const int lane = team.rank() & 31;
  const int down = (region.rows - 1) / (8 * Shape::rows) + 1;
  const int row = (team.rank() >> 5) % down * 8 * Shape::rows;
  const int col = (team.rank() >> 5) / down * 4 * Shape::cols;
  LaneSums<V, Shape, Edges::padded> sums(
      LanePlaces::in_warp(lane, row, col), {0, 0, region.rows, region.cols},
      [&](int i, int j) { return start(region.row + i, region.col + j); });
  const auto for_chunks = [&](const auto& add) {
    SHOAL_UNROLL(1)
    for (int done = 0; done < depth; done += deep) {
      finish_copies();
      team.sync();
      if (done + deep < depth) fetch(done + deep);
      if (col >= region.cols) continue;
      const Chunk left{memory(done), left_stride};
      const Chunk right{memory(done) + left_entries, right_stride};
      if constexpr (Adjoint) {
        add(smaller(depth - done, +deep), adjoint_of(left), right);
      } else {
        add(smaller(depth - done, +deep), left, right);
      }
    }
  };
  if (gpu::has_fragments && tensor_cores) {
    sums.as_fragments([&](auto& wide) {
      for_chunks([&](int count, const auto& left, const auto& right) {
        if (count == deep) {
          sums.template add_on_tensor_cores<deep / 4>(wide, lane, deep, left, right);
        } else {
          sums.template add_on_tensor_cores<0>(wide, lane, count, left, right);
        }
      });
    });
  } else {
    for_chunks([&](int count, const auto& left, const auto& right) {
      sums.template add_plainly<1>(count, left, right);
    });
  }
  sums.end([&](int i, int j, V sum) { store(region.row + i, region.col + j, sum); });
}

/// Which product of two views is wanted.
enum class Wanted : std::uint8_t {
  whole,  ///< a b
  lower,  ///< a b, of which the tiles above the diagonal may be left out
  gram,   ///< a^H b, in the same way
};

/// The step `multiply` for two column-major views. Blocks stage those that are in device memory.
template <Wanted Which = Wanted::whole, class Workers, class V, Memory Where, class Store,
          class Start = Zeros<V>>
SHOAL_DEVICE unsigned multiply_views(Workers& workers, ProductSizes sizes,
                                     const MatrixView<V, Where>& a, const MatrixView<V, Where>& b,
                                     const Store& store, const Start& start = {}) {
  if constexpr (Where == Memory::device && Workers::Lanes::kind == TeamKind::block) {
    return reporting_step<V>(
        workers, sizes.rows, sizes.cols, store, [&](const Region& region, const auto& keep) {
          if (Which != Wanted::whole && region.row + region.rows <= region.col) return;
          multiply_staged<Which == Wanted::gram>(workers.team, workers.tensor_cores,
                                                 workers.on_chip, region, sizes.depth, a, b, start,
                                                 keep);
        });
  } else if constexpr (Which == Wanted::gram) {
    return multiply<V>(workers, sizes, adjoint_of(a), b, store, start);
  } else {
    return multiply<V>(workers, sizes, a, b, store, start);
  }
}

}  // namespace shoal
