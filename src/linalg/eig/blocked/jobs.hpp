// The kernels of the blocked route, and what they keep in the workspace for each matrix.
#pragma once

#include "linalg/blocked/job.hpp"
#include "linalg/eig/job.hpp"
#include "platform/signals.hpp"

namespace shoal::eig {

/// The bulges of a chain are replayed in groups of so many, on stretches aligned to so many steps.
inline constexpr int bulge_group = 8;
inline constexpr int step_group = 4;

/// A similarity on the indices [begin, end), which the rest of H and Z have yet to get.
struct Update {
  int begin;
  int end;
  int row_begin;  ///< of the rows above it that are kept up to date
  int col_end;    ///< of the columns to its right
  int slot;       ///< which of the two transformations in the workspace is its own
  int bulges;     ///< whole groups of a chain whose steps are logged; 0 for a unitary matrix
  int lead;       ///< where the first bulge makes its first step
  int steps;
};

/// Where the block that leads a matrix posts updates, in parts, for others to take.
struct Board {
  Counter arrived;
  Counter posted;
  Counter taken;
  Counter done;
  Counter first_part;  ///< the ticket that stands for part 0 of `update`
  Update update;
};

struct State {
  std::int32_t info;
  bool pending;  ///< whether this pass works on the matrix
  bool gained_little;
  bool in_doubt;  ///< whether its vectors are checked against the input, and then whether they
                  ///< failed
  bool scaled;    ///< this and the next two are its Balance's
  int begin;
  int end;
  int exponent;
  int input_exponent;
  Board board;
};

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

  /// Of what was taken as int32.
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

/// Starts a pass. The second is only for a matrix whose values were spoilt by balancing. That is
/// rare and only the device knows of it, so there this one block also finds H and Z.
struct Start : Work {
  static constexpr int max_registers = 128;

  bool second;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// The sizes of the iteration, and its byte offsets on chip. The shifts come first.
struct MultishiftLayout {
  int window;
  int enough;
  int bulges;
  int steps;
  int lines;
  int strip;  ///< lines that a product has on chip: a power of two
  int sweeps_per_eigenvalue;
  int log;
  int square;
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

/// A block for each `width` - 1 eigenvectors of one side, or one more where it would cut a pair.
struct Vectors : Work {
  static constexpr int max_registers = 168;
  static constexpr int lanes = 128;

  blocked::Matrices products;
  bool left;
  int height;
  int width;
  int shared_offset;  ///< on chip: of what the product and a diagonal block take turns in

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Judges the residuals. If balancing has spoilt the vectors, H gets the input's own Hessenberg
/// form. It takes one block too.
struct Judge : Work {
  static constexpr int max_registers = 128;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// Then a block for each column of `vectors` mends its share of the eigenvectors there. It may ask
/// for a second pass.
struct Refine : Work {
  static constexpr int max_registers = 128;

  blocked::Matrices vectors;

  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::eig
