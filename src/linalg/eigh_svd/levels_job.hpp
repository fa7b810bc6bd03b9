// The kernels behind linalg/eigh_svd/levels.hpp.
#pragma once

#include "linalg/blocked/job.hpp"
#include "linalg/eigh_svd/deflation.hpp"

namespace shoal::eigh_svd {

/// The nodes at one depth of the tree of merges.
template <Form Kind>
struct Level {
  static constexpr bool real_only = true;
  static constexpr int max_registers = 64;

  blocked::Matrices memory;  ///< of the MergeArrays
  int n;
  int depth;
  int step_limit;
  std::int32_t* failed;

  [[nodiscard]] SHOAL_INLINE int leaves() const { return n + null_columns(Kind); }
  [[nodiscard]] int nodes() const { return 1 << depth; }
  [[nodiscard]] SHOAL_INLINE int widest() const { return ((leaves() - 1) >> depth) + 1; }
};

/// Solves the lowest nodes on chip, with a thread block for each node and each side.
template <Form Kind>
struct SolveLeaves : Level<Kind> {
  static constexpr int max_registers = 128;

  blocked::Matrices diagonal;
  blocked::Matrices coupling;
  blocked::Matrices right;  ///< empty if only values are wanted
  blocked::Matrices left;
  // The vectors come first on chip. The stride counts entries, and the offsets bytes.
  int stride = 0;
  int arrays = 0;
  int strip = 0;

  template <class R, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Deflates each node's poles: a thread block copies them, and one lane scans them.
template <Form Kind>
struct Deflate : Level<Kind> {
  static constexpr int max_registers = 128;

  bool staged;  ///< whether the poles fit on chip

  static constexpr std::size_t bytes_per_pole(std::size_t real_bytes) {
    return 4 * real_bytes + sizeof(int);
  }

  template <class R, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

enum class Sum : std::uint8_t { place, root, weight, right_vector, left_vector, order };

/// A warp for each index: the steps that sum over all the poles of its node.
template <Form Kind>
struct SumOverPoles : Level<Kind> {
  static constexpr int max_registers = 80;
  static constexpr int indices = 4;

  Sum sum;
  // What Sum::order writes.
  blocked::Matrices values = {};
  blocked::Matrices order = {};

  template <class R, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Writes the orthogonal matrix of each merge on the diagonal of `to`, whose rows are contiguous.
/// A lane writes `rows` entries of one vector. If it `rotates`, it then applies the deflating
/// rotations to that whole column.
template <Form Kind>
struct FormMerges : Level<Kind> {
  static constexpr int max_registers = 80;
  static constexpr int few_rows = 16;
  static constexpr int cols = 128;

  blocked::Matrices to;
  bool left;
  int rows;
  bool rotates;

  template <class R, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Multiplies the vectors of each node's two halves by the node's merge, which gives its own. A
/// thread block takes a square tile of one half's rows.
struct MultiplyMerges {
  static constexpr bool real_only = true;
  static constexpr int max_registers = 128;
  static constexpr int lanes = 256;

  blocked::Matrices vectors;
  blocked::Matrices merges;
  blocked::Matrices to;
  int leaves;
  int depth;
  int down;  ///< the most tiles of a half
  int across;

  template <class R, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Writes diag(`from`, I) to `to`, with the columns of the real `from` in sorted order. A thread
/// block takes one blocked::Square.
struct SortVectors {
  static constexpr int max_registers = 64;

  blocked::Matrices from;
  blocked::Matrices order;
  blocked::Matrices to;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::eigh_svd
