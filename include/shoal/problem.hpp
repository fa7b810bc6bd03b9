// What to compute, and what follows from that alone, whatever the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shoal/types.hpp"

namespace shoal {

/// Each takes one matrix, square for all but svd. Outputs in brackets depend on the options.
enum class Operation : std::uint8_t {
  eig,         ///< w, [vl], [vr]: complex whatever the input
  schur,       ///< t, [z]
  hessenberg,  ///< h, [q]; or packed, tau
  eigh,        ///< w, [v]: w is real and ascending
  svd,         ///< [u], s, [vh]: s is real and descending
};

std::string_view name(Operation operation);

struct Options {
  bool vectors = true;  ///< eig: right eigenvectors; schur: z; hessenberg: q; eigh: v; svd: u, vh
  bool left = false;    ///< eig: left eigenvectors
  bool packed = false;  ///< hessenberg: reflectors below the subdiagonal and their tau, for h and q
  bool upper = false;   ///< eigh: read the upper triangle, not the lower
  bool full = false;    ///< svd: u and vh are square, not thin
};

struct Problem {
  Operation operation = Operation::eig;
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 1;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Options options = {};
  Backend backend = Backend::automatic;
};

/// A factorization whose shorter side is longer than this is refused.
inline constexpr std::int64_t max_short_side = 65536;

/// One matrix's share of an output.
struct OutputShape {
  std::string_view name;
  Dtype dtype = Dtype::float64;
  int rank = 2;  ///< 1 for a vector, whose `cols` is 1
  std::int64_t rows = 0;
  std::int64_t cols = 0;
};

/// The outputs that `run` expects, in order. Throws Error if the problem is not valid.
std::vector<OutputShape> output_shapes(const Problem& problem);

/// The native route's workspace for one matrix, on any device and in any batch.
std::size_t native_workspace_per_matrix(const Problem& problem);

}  // namespace shoal
