// The kernels of the blocked route, and what they keep in the workspace for each matrix.
#pragma once

#include "linalg/blocked/job.hpp"
#include "linalg/eig/chain_stretch.hpp"
#include "linalg/eig/job.hpp"
#include "platform/signals.hpp"

namespace shoal::eig {

/// A similarity that the diagonal window [begin, end) has had, and that is still to be applied to
/// the rest of H and to Z. With no bulges, it is given by a unitary matrix.
struct Update : ChainStretch {
  int row_begin = 0;  ///< the first row above the window that is updated
  int col_end = 0;    ///< the end of the columns to its right that are updated
  int slot = 0;       ///< which of the two transformations in the workspace is its own
};

/// The work queue in which a matrix's leading thread block posts the parts of an update. The
/// counters count thread blocks (`arrived`) and parts.
struct WorkQueue {
  Counter arrived;
  Counter posted;
  Counter taken;
  Counter done;
  Counter first_part;  ///< the ticket that stands for part 0 of `update`
  Update update;
};

/// What one matrix keeps between launches: its Preparation, and its progress.
struct State {
  std::int32_t info;
  bool pending;  ///< whether this pass works on the matrix
  bool gained_little;
  bool in_doubt;  ///< its residuals must be checked; after the check, they were too large
  bool scaled;    ///< with `begin` and `end`: as in Balance
  int begin;
  int end;
  int exponent;
  int input_exponent;
  WorkQueue work_queue;
};

/// The workspace arrays that every kernel of the route gets.
struct Work {
  Request request;
  blocked::Matrices h;
  blocked::Matrices z;  ///< empty if it is not needed
  blocked::Matrices tau;
  blocked::Matrices balance;
  blocked::Matrices states;
  blocked::Matrices norms;  ///< for each side and vector: of its residual, and of a column of A

  [[nodiscard]] SHOAL_INLINE State& state(std::int64_t item) const {
    return *array<State>(states, item);
  }

  /// Views one matrix's array, which was allocated as int32, as an array of V.
  template <class V>
  static SHOAL_INLINE V* array(const blocked::Matrices& words, std::int64_t item) {
    return reinterpret_cast<V*>(words.view<std::int32_t>(item).data);
  }

  template <class T>
  static SHOAL_INLINE MatrixView<T, Memory::device> columns(const blocked::Matrices& a,
                                                            std::int64_t item) {
    return {a.view<T>(item).data, a.at.col_stride};
  }
};

/// Loads, scales and balances A into `h`. The `second` pass, which balances without scaling, is
/// only for a matrix whose eigenvalues balancing has harmed. That is rare and only the device knows
/// of it, so there this one thread block also computes H and Z.
struct Start : Work {
  static constexpr int max_registers = 128;

  bool second;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// The sizes of the iteration, as in MultishiftTuning, and its byte offsets on chip. The shifts
/// come first.
struct MultishiftLayout {
  int window;
  int enough;
  int fair;
  int bulges;
  int steps;
  int lines;
  int strip_lines;  ///< that an update has on chip at a time
  int sweeps_per_eigenvalue;
  int lanes;
  int log;
  int square;  ///< a window, or an update's transformation
  int strip;   ///< after the latter
  int bytes;
};

/// Brings H to Schur form.
struct Iterate : Work {
  static constexpr int max_registers = 128;

  MultishiftLayout layout;
  bool shared;  ///< whether a matrix has several blocks
  blocked::Matrices transforms[2];

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Writes all outputs but the eigenvectors.
struct Finish : Work {
  static constexpr int max_registers = 128;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Computes the eigenvectors of one side. A thread block takes `width` - 1 of them, or one more or
/// fewer so as not to split a conjugate pair.
struct Vectors : Work {
  static constexpr int max_registers = 168;
  static constexpr int lanes = 128;

  blocked::Matrices products;
  bool left;
  int height;
  int width;
  int shared_offset;  ///< on chip: holds the product's tiles and a diagonal block of T in turn

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Checks the residual norms, with one thread block for each matrix. If they are too large, `h` and
/// `tau` get the Hessenberg form of the unbalanced input, for Refine.
struct CheckResiduals : Work {
  static constexpr int max_registers = 128;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Refines the eigenvectors that failed that check. Each column of `vectors` is the workspace of
/// one thread block. Sets `pending` if the matrix needs a second pass.
struct Refine : Work {
  static constexpr int max_registers = 128;

  blocked::Matrices vectors;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::eig
