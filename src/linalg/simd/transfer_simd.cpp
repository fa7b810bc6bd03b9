// Moves matrices between the caller's batch and the interleaved layout, 16 bytes of each at a time.
#include "linalg/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class R>
constexpr int block_size = 16 / sizeof(R);

/// Calls `move(matrix)`, where `matrix(lane)` is the address of that lane's matrix.
template <class R, class Move>
SHOAL_SIMD_INLINE void with_addresses(const Transfer& transfer, std::int64_t first,
                                      std::int64_t last, const Move& move) {
  std::byte* addresses[lanes<R>];
  std::byte* next = transfer.data + first * transfer.batch_bytes;
  unrolled<lanes<R>>([&](int lane) SHOAL_SIMD_LAMBDA {
    if (lane > 0 && first + lane <= last) next += transfer.batch_bytes;
    addresses[lane] = next;
  });
  move([&](int lane) SHOAL_SIMD_LAMBDA { return addresses[lane]; });
}

template <class R, class Number, class Address>
SHOAL_SIMD_INLINE void load_singles(const Transfer& transfer, const Address& matrix,
                                    Pack<R>* slots) {
  const Piece* const pieces = transfer.pieces;
  for (int k = 0; k < transfer.count; ++k) {
    const std::int64_t offset = pieces[k].offset;
    Vector<R> x{};
    unrolled<lanes<R>>([&](int lane) SHOAL_SIMD_LAMBDA {
      x[lane] = static_cast<R>(load<Number>(matrix(lane) + offset));
    });
    slots[pieces[k].slots[0]] = x;
  }
}

template <class R, class Number, class Address>
SHOAL_SIMD_INLINE void store_singles(const Transfer& transfer, const Address& matrix,
                                     const Pack<R>* slots) {
  using Numbers = typename VectorOf<Number, lanes<R> * sizeof(Number)>::type;
  const Piece* const pieces = transfer.pieces;
  for (int k = 0, count = transfer.count; k < count; ++k) {
    const std::int64_t offset = pieces[k].offset;
    const Numbers x = __builtin_convertvector(slots[pieces[k].slots[0]].each, Numbers);
    unrolled<lanes<R>>([&](int lane)
                           SHOAL_SIMD_LAMBDA { store<Number>(matrix(lane) + offset, x[lane]); });
  }
}

template <class R>
void store_lane(const Transfer& transfer, std::int64_t item, const Pack<R>* slots, int lane) {
  std::byte* const matrix = transfer.data + item * transfer.batch_bytes;
  for (int k = 0; k < transfer.count; ++k) {
    const Piece& piece = transfer.pieces[k];
    for (int u = 0; u < (transfer.in_blocks ? block_size<R> : 1); ++u) {
      const R x = slots[piece.slots[u]].each[lane];
      if (transfer.integers) {
        store(matrix + piece.offset, static_cast<std::int32_t>(x));
      } else {
        store(matrix + piece.offset + u * sizeof(R), x);
      }
    }
  }
}

/// An output may be the memory of an input, so nothing is stored for a declined matrix.
template <class R>
void store_or_redo(const Traffic& traffic, std::int64_t first, std::int64_t last,
                   const Pack<R>* slots, Pack<R> info) {
  for (int lane = 0; lane < lanes<R> && first + lane <= last; ++lane) {
    const auto own = static_cast<std::int32_t>(info.each[lane]);
    if (own == info_declined) {
      traffic.redo(traffic.context, first + lane);
      continue;
    }
    if (traffic.info != nullptr) traffic.info[first + lane] = own;
    for (int operand = 0; operand < traffic.stores; ++operand)
      store_lane(traffic.transfers[traffic.loads + operand], first + lane, slots, lane);
  }
}

}  // namespace

template <class R>
void load_packs(const Traffic& traffic, std::int64_t first, std::int64_t last, Pack<R>* slots) {
  for (int operand = 0; operand < traffic.loads; ++operand) {
    const Transfer transfer = traffic.transfers[operand];
    with_addresses<R>(transfer, first, last, [&](const auto& matrix) SHOAL_SIMD_LAMBDA {
      if (transfer.integers) return load_singles<R, std::int32_t>(transfer, matrix, slots);
      if (!transfer.in_blocks) return load_singles<R, R>(transfer, matrix, slots);
      for (int k = 0; k < transfer.count; ++k) {
        const Piece& piece = transfer.pieces[k];
        Vector<R> x[block_size<R>];
        unrolled<block_size<R>>([&](int u) SHOAL_SIMD_LAMBDA {
          x[u] = as<Vector<R>>(load_blocks([&](int block) SHOAL_SIMD_LAMBDA {
            return matrix(block * block_size<R> + u) + piece.offset;
          }));
        });
        transpose_blocks(x);
        unrolled<block_size<R>>([&](int u) SHOAL_SIMD_LAMBDA { slots[piece.slots[u]] = x[u]; });
      }
    });
  }
}

template <class R>
void store_packs(const Traffic& traffic, std::int64_t first, std::int64_t last,
                 const Pack<R>* slots, Pack<R> info) {
  if (equal(info, info_declined).any()) return store_or_redo(traffic, first, last, slots, info);
  for (int operand = 0; operand < traffic.stores; ++operand) {
    const Transfer transfer = traffic.transfers[traffic.loads + operand];
    with_addresses<R>(transfer, first, last, [&](const auto& matrix) SHOAL_SIMD_LAMBDA {
      if (transfer.integers) return store_singles<R, std::int32_t>(transfer, matrix, slots);
      if (!transfer.in_blocks) return store_singles<R, R>(transfer, matrix, slots);
      for (int k = 0; k < transfer.count; ++k) {
        const Piece& piece = transfer.pieces[k];
        const std::int64_t offset = piece.offset;
        Vector<R> x[block_size<R>];
        unrolled<block_size<R>>([&](int u)
                                    SHOAL_SIMD_LAMBDA { x[u] = slots[piece.slots[u]].each; });
        transpose_blocks(x);
        unrolled<block_size<R>>([&](int u) SHOAL_SIMD_LAMBDA {
          store_blocks([&](int block)
                           SHOAL_SIMD_LAMBDA { return matrix(block * block_size<R> + u) + offset; },
                       as<Floats>(x[u]));
        });
      }
    });
  }

  if (traffic.info == nullptr) return;
  using Infos = typename VectorOf<std::int32_t, lanes<R> * sizeof(std::int32_t)>::type;
  const Infos infos = __builtin_convertvector(info.each, Infos);
  if (first + lanes<R> - 1 <= last) return store(traffic.info + first, infos);
  for (int lane = 0; first + lane <= last; ++lane) traffic.info[first + lane] = infos[lane];
}

template void load_packs(const Traffic&, std::int64_t, std::int64_t, Pack<float>*);
template void load_packs(const Traffic&, std::int64_t, std::int64_t, Pack<double>*);
template void store_packs(const Traffic&, std::int64_t, std::int64_t, const Pack<float>*,
                          Pack<float>);
template void store_packs(const Traffic&, std::int64_t, std::int64_t, const Pack<double>*,
                          Pack<double>);

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
