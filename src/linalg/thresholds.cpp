#include "linalg/thresholds.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "linalg/eig/layout.hpp"
#include "linalg/spectral/job.hpp"

namespace shoal {
namespace {

using enum eig::Residence;

/// Serves the orders above the row before it, up to its own.
struct Tier {
  std::int64_t max_order;
  int lanes;
  eig::Residence residence;
};

struct SmallTeam {
  std::int64_t max_order;
  int lanes;
};

// The fastest tiers on an H100, by the bytes of an entry: see benchmarks/eig_tiers.cpp. A device
// with less shared memory gets wider teams, or less of the matrix on chip.
// clang-format off
constexpr Tier vectors_4[] = {
    {4, 1, registers}, {7, 1, on_chip}, {11, 2, on_chip}, {15, 4, on_chip}, {26, 8, on_chip},
    {42, 16, on_chip}, {50, 32, on_chip}, {84, 96, on_chip}, {128, 160, on_chip}};
constexpr Tier vectors_8[] = {
    {4, 1, registers}, {7, 1, on_chip}, {10, 2, on_chip}, {14, 4, on_chip}, {24, 8, on_chip},
    {32, 16, on_chip}, {44, 32, on_chip}, {77, 96, on_chip}, {96, 160, hessenberg_on_chip}};
constexpr Tier vectors_16[] = {
    {4, 1, registers}, {6, 1, on_chip}, {12, 4, on_chip}, {19, 8, on_chip}, {25, 16, on_chip},
    {36, 32, on_chip}, {44, 96, on_chip}, {76, 96, hessenberg_on_chip}, {117, 160, hessenberg_on_chip}};

constexpr Tier values_4[] = {
    {4, 1, registers}, {10, 1, on_chip}, {12, 2, on_chip}, {20, 4, on_chip}, {30, 8, on_chip},
    {40, 16, on_chip}, {60, 32, on_chip}, {94, 96, on_chip}, {128, 160, on_chip}};
constexpr Tier values_8[] = {
    {4, 1, registers}, {9, 1, on_chip}, {15, 4, on_chip}, {26, 8, on_chip}, {36, 16, on_chip},
    {58, 32, on_chip}, {90, 96, on_chip}, {116, 160, on_chip}};
constexpr Tier values_16[] = {
    {4, 1, registers}, {8, 1, on_chip}, {14, 4, on_chip}, {24, 8, on_chip}, {30, 16, on_chip},
    {46, 32, on_chip}, {58, 96, on_chip}, {90, 96, hessenberg_on_chip}, {117, 160, hessenberg_on_chip}};

constexpr Tier reduction[] = {
    {3, 1, registers}, {4, 2, on_chip}, {13, 4, on_chip}, {19, 8, on_chip}, {28, 16, on_chip},
    {44, 32, on_chip}, {64, 64, on_chip}, {96, 96, on_chip}, {160, 160, on_chip}, {240, 288, on_chip}};

constexpr Tier large[] = {{256, 288, hessenberg_on_chip}, {max_short_side, 512, hessenberg_on_chip}};

// The teams that take QR steps for eigh and svd: see benchmarks/spectral_tiers.cpp.
constexpr SmallTeam eigh_4[] = {{12, 1}, {16, 4}, {28, 8}};
constexpr SmallTeam eigh_8[] = {{8, 1}, {12, 4}, {22, 8}};
constexpr SmallTeam eigh_16[] = {{6, 1}, {9, 4}, {18, 8}};
constexpr SmallTeam svd_4[] = {{8, 1}, {12, 4}, {21, 8}, {29, 16}};
constexpr SmallTeam svd_8[] = {{6, 1}, {10, 4}, {17, 8}, {22, 16}};
constexpr SmallTeam svd_16[] = {{5, 1}, {7, 4}, {12, 8}, {18, 16}};
constexpr SmallTeam spectrum_4[] = {{12, 1}, {20, 4}, {28, 8}};
constexpr SmallTeam spectrum_8[] = {{10, 1}, {14, 4}, {24, 8}};
constexpr SmallTeam spectrum_16[] = {{7, 1}, {11, 4}, {18, 8}};

// A larger or a taller matrix does best with a lane for about so many of its bytes.
constexpr std::size_t bytes_per_lane = 256;

// A warp for each scheduler of a large GPU. A batch with fewer lanes waits on its slowest matrix.
constexpr std::int64_t lanes_in_one_round = 16384;

// Above this, divide and conquer is faster on a CPU.
constexpr std::int64_t max_cpu_iteration_order = 48;

// The order from which LAPACK beats the native route on a CPU, in the order of `Dtype`: see
// `shoal bench --device cpu --backend native --peers lapack`.
constexpr int lapack_eig[] = {22, 22, 48, 36};
constexpr int lapack_eigvals[] = {32, 36, 64, 64};
constexpr int lapack_schur[] = {20, 20, 48, 40};
constexpr int lapack_hessenberg[] = {24, 24, 14, 14};
// The same for eigh and svd in any dtype, whether that is 28x28, 80x10 or 200x4.
constexpr std::int64_t lapack_spectral_entries = 784;
// clang-format on

std::span<const Tier> tiers_for(const Problem& problem) {
  using Tiers = std::span<const Tier>;
  static constexpr Tiers table[2][3] = {{values_4, values_8, values_16},
                                        {vectors_4, vectors_8, vectors_16}};
  Tiers tiers = table[eig::needs_vectors(problem) ? 1 : 0][size_of(problem.dtype) / 8];
  if (problem.operation == Operation::hessenberg) tiers = reduction;
  return problem.rows <= tiers.back().max_order ? tiers : large;
}

std::span<const SmallTeam> small_teams_for(const Problem& problem) {
  static constexpr std::span<const SmallTeam> table[3][3] = {
      {spectrum_4, spectrum_8, spectrum_16}, {eigh_4, eigh_8, eigh_16}, {svd_4, svd_8, svd_16}};
  const int factors = problem.operation == Operation::svd ? 2 : 1;
  return table[problem.options.vectors ? factors : 0][size_of(problem.dtype) / 8];
}

}  // namespace

EigTuning eig_tuning(const Problem& problem) {
  const Tier tier =
      *std::ranges::lower_bound(tiers_for(problem), problem.rows, {}, &Tier::max_order);
  return {.lanes = tier.lanes, .residence = tier.residence};
}

SpectralTuning spectral_tuning(const Problem& problem, Platform platform) {
  const std::int64_t n = std::min(problem.rows, problem.cols);
  const std::int64_t m = std::max(problem.rows, problem.cols);
  if (m == n && n >= spectral::min_jacobi_order && n <= spectral::max_jacobi_order)
    return {Method::jacobi};

  SpectralTuning tuning;
  const auto bytes_of = [&](std::int64_t rows) {
    return static_cast<std::size_t>(rows * n) * size_of(problem.dtype);
  };
  tuning.qr_first = m >= 2 * n && bytes_of(m) > tuning.workspace_free_bytes;
  tuning.qr_lanes = n <= 48 ? 128 : 256;
  const std::size_t bytes = bytes_of(tuning.qr_first ? n : m);
  const auto by_bytes = static_cast<int>(
      std::bit_floor(std::min<std::size_t>(bytes / bytes_per_lane, max_block_size)));

  const auto teams = small_teams_for(problem);
  const auto team = std::ranges::lower_bound(teams, n, {}, &SmallTeam::max_order);
  const bool is_small = team != teams.end() && bytes <= (n < 16 ? 8192 : 6144);
  // With few matrices only latency counts, and a block's is the lower from about this size on.
  const bool block_is_sooner = n >= 12 && problem.batch * 32 <= lanes_in_one_round;
  if (platform == Platform::cpu ? n <= max_cpu_iteration_order : is_small && !block_is_sooner) {
    tuning.method = Method::iteration;
    tuning.lanes = is_small ? std::max(team->lanes, m > n + 1 ? by_bytes : 1) : 1;
    while (tuning.lanes < std::min<std::int64_t>(m, 32) &&
           problem.batch * tuning.lanes * 2 <= 2 * lanes_in_one_round) {
      tuning.lanes *= 2;
    }
  } else {
    tuning.method = Method::divide_on_chip;
    const bool one_warp = size_of(problem.dtype) == 4 && n <= (problem.options.vectors ? 38 : 50);
    tuning.lanes = std::max(
        by_bytes, one_warp ? 32 : static_cast<int>(std::min<std::int64_t>(n, max_block_size)));
    if (problem.operation == Operation::eigh && bytes <= 192 * 1024)
      tuning.lanes = std::min(tuning.lanes, 256);
  }
  return tuning;
}

bool lapack_is_faster(const Problem& problem) {
  if (problem.operation == Operation::eigh || problem.operation == Operation::svd) {
    const std::int64_t n = std::min(problem.rows, problem.cols);
    const std::int64_t m = std::max(problem.rows, problem.cols);
    return n >= 4 && m * n >= lapack_spectral_entries;
  }
  const int* from = eig::needs_vectors(problem) ? lapack_eig : lapack_eigvals;
  if (problem.operation == Operation::schur) from = lapack_schur;
  if (problem.operation == Operation::hessenberg) from = lapack_hessenberg;
  return problem.rows >= from[static_cast<int>(problem.dtype)];
}

}  // namespace shoal
