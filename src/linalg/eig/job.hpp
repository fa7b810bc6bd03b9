// What the plan hands to the kernel of eig, Schur and Hessenberg.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/compiler.hpp"
#include "linalg/eig/iteration_settings.hpp"
#include "shoal/problem.hpp"

namespace shoal::eig {

/// The kernel works on a square matrix, which is A and then Z, and on the Hessenberg matrix. What
/// is not on chip is in an output that is not yet written, or else in the workspace.
enum class Residence : std::uint8_t {
  on_chip,             ///< both
  hessenberg_on_chip,  ///< half the bytes of A, so that more matrices are in flight
  registers,           ///< both, in one lane's registers; not for left vectors
};

/// The orders that have a kernel in registers.
inline constexpr int min_register_order = 2;
inline constexpr int max_register_order = 4;

/// A team's workspace for refining one vector, in real numbers.
constexpr std::int64_t refinement_reals(std::int64_t n) { return 5 * n; }

/// The same with the Hessenberg form and its tau, in entries of the matrix.
constexpr std::int64_t refinement_entries(std::int64_t n, bool is_complex) {
  return n * (n + 1) + (is_complex ? (refinement_reals(n) + 1) / 2 : refinement_reals(n));
}

/// The most entries of a column that a lane holds in the routines of fused_hessenberg.hpp.
SHOAL_INLINE constexpr int max_fused_rows(std::size_t entry_bytes) {
  return entry_bytes > 8 ? 4 : 8;
}

/// The least workspace of `reduce_in_one_pass`, in entries of the matrix.
constexpr int fused_reduction_entries(int n, int warps) { return (3 + warps) * n; }

/// Byte offsets of one matrix's arrays. All but the square are on chip.
struct Layout {
  std::int64_t square = 0;
  std::int64_t left_square = 0;
  std::int64_t hessenberg = 0;
  std::int64_t left_hessenberg = 0;
  std::int64_t spare = 0;  ///< 2 n reals: tau, then rotations, then imaginary parts
  std::int64_t balance = 0;
  std::int64_t log = 0;        ///< overlaps `spare`
  std::int64_t reduction = 0;  ///< for `reduce_in_one_pass`; it may overlap `hessenberg`
  int reduction_entries = 0;   ///< none if the reduction is the plain one
  int square_stride = 0;
  bool in_place = false;          ///< H stays in the square, which is not needed for Z
  bool refines_off_chip = false;  ///< the refinement uses the workspace, not on-chip memory
  std::size_t on_chip_bytes = 0;
  std::size_t workspace_bytes = 0;
};

/// What the caller asks for, on any route. An output that is not wanted has no data.
struct Request {
  Operation operation = Operation::eig;
  Options options;
  int n = 0;
  Input a;
  Output values;   ///< w or tau
  Output form;     ///< t, h or the packed reflectors
  Output vectors;  ///< vr, z or q
  Output left_vectors;
  std::int32_t* info = nullptr;
};

struct Job : Request {
  Sweeps sweeps;
  /// Whether it takes a kernel with more registers, which has chains and fused_hessenberg.hpp.
  bool is_wide = false;
  Residence residence = Residence::on_chip;
  Layout layout;
  std::byte* workspace = nullptr;
};

/// The same for Residence::registers, whose kernels are in a source of their own.
struct RegisterJob {
  Job job;
};

}  // namespace shoal::eig
