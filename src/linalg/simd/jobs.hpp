// What the plans of the SIMD tier hand to its kernels.
//
// A kernel works on as many matrices as a vector has lanes. They are interleaved in a thread's
// scratch memory, as in the compact layout of Kim and others (2017): each *slot* of it is a vector,
// with one real number of each matrix. A complex entry takes two slots.
#pragma once

#include <cstddef>
#include <cstdint>

#include "linalg/lu/task.hpp"

namespace shoal::simd {

/// A column-major matrix in the scratch. A vector is one column.
struct Place {
  int slot = 0;    ///< of its first entry; 0 if there is no such matrix
  int stride = 0;  ///< of its columns, in entries
};

/// It is zero, and is what a store takes for an entry outside a triangle.
inline constexpr int zero_slot = 0;
/// Where a load puts such an entry.
inline constexpr int spare_slot = 1;

/// Consecutive numbers of a matrix in the caller's memory, and the slot of each.
struct Piece {
  std::int64_t offset;  ///< in bytes
  int slots[4];
};

/// How an operand moves between the caller's memory and the scratch.
struct Transfer {
  std::byte* data;
  std::int64_t batch_bytes;
  bool integers;  ///< of 32 bits. In the scratch they are real numbers
  const Piece* pieces;
  int count;
  bool in_blocks;  ///< whether each piece has 16 bytes, or only one number
};

/// The `info` of a matrix that needs care which only the scalar kernels take. A kernel must decide
/// that from this matrix alone.
inline constexpr std::int32_t info_declined = -100;

struct Traffic {
  const Transfer* transfers = nullptr;
  int loads = 0;  ///< they come first
  int stores = 0;
  int slots = 0;  ///< that one pack takes
  int packs = 1;  ///< that the scratch holds
  std::int32_t* info = nullptr;
  /// Called for each declined matrix, whose memory is as the caller left it.
  void (*redo)(const void* context, std::int64_t item) = nullptr;
  const void* context = nullptr;
};

struct CholeskyJob {
  Traffic traffic;
  int n = 0;
  bool partial = false;
  Place a;
};

struct LuJob {
  Traffic traffic;
  lu::Task task;  ///< only its choices are read
  int rows = 0;
  int cols = 0;
  int sides = 0;
  Place a;
  Place x;  ///< a row for each right-hand side
  Place pivots;
  Place permutation;
  Place det;  ///< or its sign, if there is a `log_abs`
  Place log_abs;
};

struct TridiagonalJob {
  Traffic traffic;
  int n = 0;
  int sides = 0;
  Place lower;
  Place middle;
  Place upper;
  Place x;
};

struct LdlFactorJob {
  Traffic traffic;
  int n = 0;
  bool hermitian = false;
  Place a;
  Place pivots;
  Place multipliers;  ///< two columns
};

struct LdlSolveJob {
  Traffic traffic;
  int n = 0;
  int sides = 0;
  bool hermitian = false;
  Place a;
  Place x;  ///< a row for each right-hand side
  Place pivots;
  Place coupling;
};

struct QrJob {
  Traffic traffic;
  int rows = 0;
  int cols = 0;
  int reflectors = 0;
  int q_cols = 0;
  bool factors = false;  ///< else `a` and `tau` are given
  Place a;
  Place tau;
  Place q;

  // A product with Q, as in qr::Task.
  int sides = 0;
  bool conjugates = false;
  bool adjoint = false;
  Place c;  ///< a row for each vector
};

struct EighJob {
  Traffic traffic;
  int n = 0;
  bool conjugates = false;  ///< `a` is the transpose of the caller's matrix
  bool decomposes = true;   ///< else `vectors` and `weights` are given
  Place a;                  ///< its lower triangle
  Place values;
  Place coupling;
  Place tau;
  Place vectors;

  /// For a function of the matrix. `weigh` takes the values' slots, and fills those of `weights`.
  void (*weigh)(const void* function, int n, int lanes, const void* values,
                void* weights) = nullptr;
  const void* function = nullptr;
  Place weights;
  Place result;
};

/// It sees a wide matrix transposed, so that there are never fewer rows than columns.
struct SvdJob {
  Traffic traffic;
  int rows = 0;
  int cols = 0;
  int left_cols = 0;
  bool transposed = false;
  Place a;
  Place values;
  Place coupling;
  Place tau;    ///< two columns
  Place left;   ///< U
  Place right;  ///< the conjugate of V

  /// For the polar decomposition.
  bool proper = false;
  bool hermitian_on_left = false;  ///< of the matrix as it is seen here
  Place unitary;
  Place hermitian;

  /// For the pseudoinverse. `weigh` takes the values' slots, and fills those of `coupling`.
  void (*weigh)(double rtol, int n, int lanes, const void* values, void* weights) = nullptr;
  double rtol = 0;
  Place inverse;  ///< transposed
};

struct EigJob {
  Traffic traffic;
  int n = 0;
  Place h;  ///< with a row and a column to spare
  Place z;  ///< with a column to spare
  Place tau;
  Place scales;
  // These are complex.
  Place values;
  Place triangle;  ///< `h` itself, if that is complex
  Place vectors;   ///< likewise `z`
  Place row;
};

struct ExpmJob {
  Traffic traffic;
  int n = 0;
  Place matrices[5];  ///< the first has the input, and then the result
  Place ones;
  Place terms;
};

}  // namespace shoal::simd
