// The compiler's vector types, and the few operations on them that have no operator.
//
// For a `*_simd.cpp` only. SHOAL_SIMD_SET names the instruction set that it is being compiled for,
// and all its code goes in an inline namespace of that name. Otherwise the linker could take one
// set's copy of an inline function for another's. A test checks the objects for that.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "platform/simd/dispatch.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SHOAL_SIMD_INLINE inline __attribute__((always_inline))
#define SHOAL_SIMD_LAMBDA __attribute__((always_inline))

namespace shoal::simd::inline SHOAL_SIMD_SET {

inline constexpr InstructionSet this_set = InstructionSet::SHOAL_SIMD_SET;

template <class E, int Bytes>
struct VectorOf {
  using type __attribute__((vector_size(Bytes))) = E;
};

template <class E>
using Vector = typename VectorOf<E, vector_bytes(this_set)>::type;

template <class E>
inline constexpr int lanes = vector_bytes(this_set) / sizeof(E);

/// A signed integer as wide as R. A comparison gives a vector of them, each 0 or -1.
template <class R>
using Word = std::conditional_t<sizeof(R) == 4, std::int32_t, std::int64_t>;

/// A vector is made of blocks of 16 bytes. Few instructions move an element between them.
template <class E>
using Block = typename VectorOf<E, 16>::type;

inline constexpr int blocks_in_vector = vector_bytes(this_set) / 16;

using Floats = Vector<float>;
using Doubles = Vector<double>;

template <class To, class From>
SHOAL_SIMD_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

/// Calls `body(k)` for each k below Count, with no loop.
template <int Count, class Body>
SHOAL_SIMD_INLINE void unrolled(const Body& body) {
  if constexpr (Count > 0) {
    unrolled<Count - 1>(body);
    body(Count - 1);
  }
}

/// From and to any address.
template <class V>
SHOAL_SIMD_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof(V));
  return value;
}

template <class V>
SHOAL_SIMD_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof(V));
}

/// 0, 1, 2 and so on.
template <class R>
SHOAL_SIMD_INLINE Vector<Word<R>> lane_numbers() {
  return []<int... K>(std::integer_sequence<int, K...>) SHOAL_SIMD_LAMBDA {
    return Vector<Word<R>>{K...};
  }(std::make_integer_sequence<int, lanes<R>>{});
}

// square_root(x)            of each element.
// fused(a, b, c)            a b + c, rounded once wherever the set has such an instruction.
// any_of(mask)              whether a comparison held in any lane.
// blend(mask, yes, no)      chooses by a comparison.
// zip_low, zip_high(a, b)   interleave the first or the last halves of each block.
// load_blocks(at)           block k is from the address `at(k)`.
// store_blocks(at, x)       the reverse.

#ifdef __AVX512F__

SHOAL_SIMD_INLINE Floats square_root(Floats x) { return _mm512_sqrt_ps(x); }
SHOAL_SIMD_INLINE Doubles square_root(Doubles x) { return _mm512_sqrt_pd(x); }
SHOAL_SIMD_INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
SHOAL_SIMD_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) {
  return _mm512_fmadd_pd(a, b, c);
}
SHOAL_SIMD_INLINE Floats zip_low(Floats a, Floats b) { return _mm512_unpacklo_ps(a, b); }
SHOAL_SIMD_INLINE Floats zip_high(Floats a, Floats b) { return _mm512_unpackhi_ps(a, b); }
SHOAL_SIMD_INLINE Doubles zip_low(Doubles a, Doubles b) { return _mm512_unpacklo_pd(a, b); }
SHOAL_SIMD_INLINE Doubles zip_high(Doubles a, Doubles b) { return _mm512_unpackhi_pd(a, b); }

template <class Mask>
SHOAL_SIMD_INLINE bool any_of(Mask mask) {
  return _mm512_movepi32_mask(as<__m512i>(mask)) != 0;
}

template <class Mask, class V>
SHOAL_SIMD_INLINE V blend(Mask mask, V yes, V no) {
  constexpr int first_chooses = 0xca;
  return as<V>(_mm512_ternarylogic_epi32(as<__m512i>(mask), as<__m512i>(yes), as<__m512i>(no),
                                         first_chooses));
}

template <class Address>
SHOAL_SIMD_INLINE Floats load_blocks(const Address& at) {
  Floats x = _mm512_broadcast_f32x4(load<Block<float>>(at(0)));
  x = _mm512_mask_broadcast_f32x4(x, 0x00f0, load<Block<float>>(at(1)));
  x = _mm512_mask_broadcast_f32x4(x, 0x0f00, load<Block<float>>(at(2)));
  return _mm512_mask_broadcast_f32x4(x, 0xf000, load<Block<float>>(at(3)));
}

template <class Address>
SHOAL_SIMD_INLINE void store_blocks(const Address& at, Floats x) {
  store<Block<float>>(at(0), _mm512_castps512_ps128(x));
  store<Block<float>>(at(1), _mm512_extractf32x4_ps(x, 1));
  store<Block<float>>(at(2), _mm512_extractf32x4_ps(x, 2));
  store<Block<float>>(at(3), _mm512_extractf32x4_ps(x, 3));
}

#elif defined(__AVX2__)

SHOAL_SIMD_INLINE Floats square_root(Floats x) { return _mm256_sqrt_ps(x); }
SHOAL_SIMD_INLINE Doubles square_root(Doubles x) { return _mm256_sqrt_pd(x); }
SHOAL_SIMD_INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
SHOAL_SIMD_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) {
  return _mm256_fmadd_pd(a, b, c);
}
SHOAL_SIMD_INLINE Floats zip_low(Floats a, Floats b) { return _mm256_unpacklo_ps(a, b); }
SHOAL_SIMD_INLINE Floats zip_high(Floats a, Floats b) { return _mm256_unpackhi_ps(a, b); }
SHOAL_SIMD_INLINE Doubles zip_low(Doubles a, Doubles b) { return _mm256_unpacklo_pd(a, b); }
SHOAL_SIMD_INLINE Doubles zip_high(Doubles a, Doubles b) { return _mm256_unpackhi_pd(a, b); }

template <class Mask>
SHOAL_SIMD_INLINE bool any_of(Mask mask) {
  return _mm256_movemask_ps(as<Floats>(mask)) != 0;
}

template <class Mask, class V>
SHOAL_SIMD_INLINE V blend(Mask mask, V yes, V no) {
  return as<V>(_mm256_blendv_ps(as<Floats>(no), as<Floats>(yes), as<Floats>(mask)));
}

template <class Address>
SHOAL_SIMD_INLINE Floats load_blocks(const Address& at) {
  const Floats first = _mm256_castps128_ps256(load<Block<float>>(at(0)));
  return _mm256_insertf128_ps(first, load<Block<float>>(at(1)), 1);
}

template <class Address>
SHOAL_SIMD_INLINE void store_blocks(const Address& at, Floats x) {
  store<Block<float>>(at(0), _mm256_castps256_ps128(x));
  store<Block<float>>(at(1), _mm256_extractf128_ps(x, 1));
}

#else

#ifdef __aarch64__
SHOAL_SIMD_INLINE Floats fused(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
SHOAL_SIMD_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
#else
SHOAL_SIMD_INLINE Floats fused(Floats a, Floats b, Floats c) { return a * b + c; }
SHOAL_SIMD_INLINE Doubles fused(Doubles a, Doubles b, Doubles c) { return a * b + c; }
#endif

SHOAL_SIMD_INLINE Floats square_root(Floats x) {
  return Floats{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
                __builtin_sqrtf(x[3])};
}
SHOAL_SIMD_INLINE Doubles square_root(Doubles x) {
  return Doubles{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
}
SHOAL_SIMD_INLINE Floats zip_low(Floats a, Floats b) { return Floats{a[0], b[0], a[1], b[1]}; }
SHOAL_SIMD_INLINE Floats zip_high(Floats a, Floats b) { return Floats{a[2], b[2], a[3], b[3]}; }
SHOAL_SIMD_INLINE Doubles zip_low(Doubles a, Doubles b) { return Doubles{a[0], b[0]}; }
SHOAL_SIMD_INLINE Doubles zip_high(Doubles a, Doubles b) { return Doubles{a[1], b[1]}; }

template <class Mask>
SHOAL_SIMD_INLINE bool any_of(Mask mask) {
#ifdef __SSE2__
  return _mm_movemask_ps(as<Floats>(mask)) != 0;
#else
  const auto halves = as<Vector<std::int64_t>>(mask);
  return (halves[0] | halves[1]) != 0;
#endif
}

template <class Mask, class V>
SHOAL_SIMD_INLINE V blend(Mask mask, V yes, V no) {
  // SSE2 has no choice by a word of 64 bits, and a compiler that sees one makes it lane by lane.
  using Bits = Vector<std::int32_t>;
  return as<V>((as<Bits>(mask) & as<Bits>(yes)) | (~as<Bits>(mask) & as<Bits>(no)));
}

template <class Address>
SHOAL_SIMD_INLINE Floats load_blocks(const Address& at) {
  return load<Floats>(at(0));
}

template <class Address>
SHOAL_SIMD_INLINE void store_blocks(const Address& at, Floats x) {
  store(at(0), x);
}

#endif

/// Of single numbers.
template <class R>
  requires std::is_floating_point_v<R>
SHOAL_SIMD_INLINE R fused(R a, R b, R c) {
#if defined(__FMA__) || defined(__aarch64__)
  if constexpr (sizeof(R) == 4) return __builtin_fmaf(a, b, c);
  return static_cast<R>(__builtin_fma(a, b, c));
#else
  return a * b + c;
#endif
}

/// The first `count` lanes, and zeros after them. Nothing beyond those is read.
template <class R>
SHOAL_SIMD_INLINE Vector<R> load_first(const R* from, int count) {
#ifdef __AVX512F__
  const auto words = static_cast<__mmask16>((1U << (count * sizeof(R) / 4)) - 1);
  return as<Vector<R>>(_mm512_maskz_loadu_ps(words, from));
#elif defined(__AVX2__)
  const auto words = as<__m256i>(lane_numbers<float>() < count * int{sizeof(R) / 4});
  return as<Vector<R>>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), words));
#else
  Vector<R> x{};
  unrolled<lanes<R>>([&](int k) SHOAL_SIMD_LAMBDA { x[k] = k < count ? from[k] : 0; });
  return x;
#endif
}

/// Transposes a square of elements within each block of these vectors.
SHOAL_SIMD_INLINE void transpose_blocks(Floats (&x)[4]) {
  const Floats zipped[] = {zip_low(x[0], x[2]), zip_high(x[0], x[2]), zip_low(x[1], x[3]),
                           zip_high(x[1], x[3])};
  x[0] = zip_low(zipped[0], zipped[2]);
  x[1] = zip_high(zipped[0], zipped[2]);
  x[2] = zip_low(zipped[1], zipped[3]);
  x[3] = zip_high(zipped[1], zipped[3]);
}

SHOAL_SIMD_INLINE void transpose_blocks(Doubles (&x)[2]) {
  const Doubles first = zip_low(x[0], x[1]);
  x[1] = zip_high(x[0], x[1]);
  x[0] = first;
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET
