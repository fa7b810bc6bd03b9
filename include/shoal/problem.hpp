// What to compute, and what follows from that alone, whatever the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shoal/types.hpp"

namespace shoal {

/// Inputs -> outputs. Those in brackets depend on the options. Permutations count from 0, and by
/// default pivots do.
enum class Operation : std::uint8_t {
  eig,                    ///< a -> w, [vl], [vr]: complex whatever the input
  schur,                  ///< a -> t, [z]
  hessenberg,             ///< a -> h, [q]; or packed, tau
  eigh,                   ///< a -> w, [v]: w is real and ascending
  svd,                    ///< a -> [u], s, [vh]: s is real and descending
  qr,                     ///< a, [pinned] -> [q], r, [p]; or packed, tau, [p]
  householder_product,    ///< packed, tau -> q, of the shape of packed
  apply_q,                ///< packed, tau, c -> product
  cholesky,               ///< a -> factor, whose other triangle is zero
  cho_solve,              ///< factor, b -> x
  lu_factor,              ///< a -> lu, pivots, [permutation]
  lu_solve,               ///< lu, pivots, b -> x
  solve_triangular,       ///< a, b -> x
  solve,                  ///< a, b -> x, [lu, pivots]
  inv,                    ///< a -> x, [lu, pivots]
  det,                    ///< a -> det, [lu, pivots]
  slogdet,                ///< a -> sign, logabsdet, [lu, pivots]
  lstsq,                  ///< a, b -> x, rank, and a's thin u, s, vh
  pinv,                   ///< a -> x, and a's thin u, s, vh
  generalized_eigh,       ///< a, b -> w, [v], b's factor l, and reduced = l^-1 a l^-H
  tridiagonal,            ///< a -> packed, d, e, tau: a Hermitian matrix's real tridiagonal form
  cholesky_update,        ///< r, w -> factor: the upper one of r^H r + w w^H
  pivots_to_permutation,  ///< pivots -> permutation, in the dtype int32
  tridiagonal_solve,      ///< dl, d, du, b -> x
  eigh_cotangent,         ///< v, w, gw, gv, v^H gv -> v^H ga v: a step of eigh's derivative
  dense_matmul,           ///< a, x -> y = a x, in the dtype's full precision
  qr_lstsq,               ///< a, b -> x, rank: as lstsq, but by QR unless the rank is in doubt
  ldl_factor,             ///< a -> ld, pivots: Bunch and Kaufman's, whose pivots count from 1
  ldl_solve,              ///< ld, pivots, b -> x

  expm,                       ///< a -> x, [a's w, v]
  sqrtm,                      ///< the same
  logm,                       ///< the same
  powmh,                      ///< the same, for a Hermitian a
  from_eigh,                  ///< v, d -> x = v diag(d) v^H
  polar,                      ///< a -> u, p, [a's thin w, s, vh]: `proper` may negate the last s
  solve_sylvester,            ///< a, b, q -> x: a x + x b = q
  solve_continuous_lyapunov,  ///< a, q -> x: a x + x a^H = q
  solve_discrete_lyapunov,    ///< a, q -> x: a x a^H - x + q = 0
  sorted_schur,               ///< a -> t, z, count: so many eigenvalues are chosen, and come first
  expm_frechet,               ///< a, e -> l: the derivative of expm at a, in the direction e
  expmh_frechet,     ///< v, e, w -> l: that of a Hermitian expm; with `transpose`, its adjoint
  logmh_frechet,     ///< the same for logm
  powmh_frechet,     ///< the same for powmh
  funmh_frechet,     ///< v, e, differences -> l: the same for any function's divided differences
  polar_frechet,     ///< w, vh, e, s -> l: that of polar's u, which is its own adjoint
  solve_commutator,  ///< t, c, keep -> x: t x - x t = c below the blocks of a Schur form t

  csr_matmul,     ///< data, indices, indptr, x -> y
  coo_matmul,     ///< data, row, col, x -> y
  csr_todense,    ///< data, indices, indptr -> a
  coo_todense,    ///< data, row, col -> a
  csr_fromdense,  ///< a -> data, indices, indptr, count: that of all the nonzeros in a
  coo_fromdense,  ///< a -> data, row, col, count
  csr_tocoo,      ///< indptr -> row
  coo_tocsr,      ///< data, row, col -> data, indices, indptr

  threefry2x32,    ///< k0, k1, x0, x1 -> y0, y1: one word of each for an item of the batch
  random_key,      ///< seed -> key
  random_split,    ///< key, [shift] -> keys
  random_bits,     ///< key, [shift] -> values
  random_uniform,  ///< the same
  random_normal,   ///< the same
};

std::string_view name(Operation operation);

/// Whether a matrix can fail. For the other operations `info` is always 0.
bool has_info(Operation operation);

/// An option that is not its operation's must keep its default, but for `vectors`.
struct Options {
  bool vectors = true;         ///< eig: vr; schur: z; hessenberg, qr: q; both eigh: v; svd: u, vh
  bool left = false;           ///< eig: left eigenvectors; polar: a = p u, not u p
  bool packed = false;         ///< hessenberg, qr: the reflectors in the matrix, and their tau
  bool upper = false;          ///< the triangle that is read is the upper, not the lower
  bool full = false;           ///< svd: u and vh are square, not thin; qr: q is
  bool pivoting = false;       ///< qr: take the longest column first
  bool pinned = false;         ///< qr with pivoting: columns with a nonzero flag go to the front
  bool right = false;          ///< solve_triangular: x a = b; apply_q: c Q
  bool transpose = false;      ///< solve_triangular, lu_solve, apply_q, matmul: of the matrix
  bool conjugate = false;      ///< the first three; with `transpose`, the adjoint
  bool unit_diagonal = false;  ///< solve_triangular: the diagonal is taken to be ones
  bool factors = false;        ///< solve, inv, det, slogdet: the lu and pivots that they used;
                               ///< matrix functions: the eigh or svd that they used
  bool permutation = false;    ///< lu_factor: the rows of a in the order of those of L U
  bool from_one = false;       ///< wherever LU's pivots are read or written: they count from 1

  bool perturb_singular = false;  ///< tridiagonal_solve: nudge a pivot that would overflow x
  bool deterministic = false;     ///< matmul: no atomics
  bool legacy = false;            ///< random: JAX's older layout of the counters
  bool shifted = false;           ///< random: an input is added to `offset`

  bool partial = false;  ///< cholesky: a matrix that fails keeps its finished columns, and no NaN

  bool hermitian = false;    ///< expm, sqrtm, logm: only one triangle is read; ldl: L D L^H
  bool proper = false;       ///< polar: u is the nearest rotation
  bool unit_circle = false;  ///< sorted_schur: the closed unit disk, not the left half-plane
  bool outside = false;      ///< sorted_schur: chooses the eigenvalues outside that region
};

struct Problem {
  Operation operation = Operation::eig;
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 1;
  std::int64_t rows = 0;  ///< of the first input; for pivots_to_permutation, of the permutation
  std::int64_t cols = 0;  ///< of the first input; for pivots_to_permutation, the number of pivots
  Options options = {};
  Backend backend = Backend::automatic;
  /// The columns of b, c or x, or their rows under `right`.
  std::int64_t right_hand_sides = 0;
  /// householder_product, apply_q: the length of tau.
  std::int64_t reflectors = 0;
  /// lstsq, pinv: a singular value up to this times the largest counts as zero. By default, the
  /// longer side times the machine epsilon, but at most the square root of that epsilon.
  std::optional<double> rtol = std::nullopt;
  /// Sparse, where `rows` and `cols` are the whole matrix's: the length of data, with any padding.
  /// Random, where they are 0: the values or new keys for each key.
  std::int64_t entries = 0;
  /// Of sparse indices: int32 or int64. Of a seed or a shift, uint32 too.
  Dtype index_dtype = Dtype::int32;
  /// Random: the place of the first value in its key's stream.
  std::uint64_t offset = 0;
  /// random_uniform: the range, whose upper end is left out.
  double minval = 0;
  double maxval = 1;
  /// powmh: the exponent, and the value to which smaller eigenvalues are raised first.
  double power = 1;
  std::optional<double> floor = std::nullopt;
};

/// A factorization whose shorter side is longer than this is refused.
inline constexpr std::int64_t max_short_side = 65536;

/// One matrix's share of an input or an output.
struct OperandShape {
  std::string_view name;
  Dtype dtype = Dtype::float64;
  int rank = 2;  ///< 1 for a vector, whose `cols` is 1; 0 for a scalar, whose `rows` is 1 too
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  [[nodiscard]] bool empty() const { return rows == 0 || cols == 0; }
};

/// The operands that `run` expects, in order. Both throw Error if the problem is not valid.
std::vector<OperandShape> input_shapes(const Problem& problem);
std::vector<OperandShape> output_shapes(const Problem& problem);

/// The native route's workspace for one matrix, on any device and in any batch.
std::size_t native_workspace_per_matrix(const Problem& problem);

}  // namespace shoal
