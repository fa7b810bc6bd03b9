#include "linalg/thresholds.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "linalg/direct/plan.hpp"
#include "linalg/eig/layout.hpp"
#include "linalg/spectral/tier.hpp"
#include "shoal/threads.hpp"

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
constexpr SmallTeam eigh_4[] = {{12, 1}, {21, 4}, {27, 8}};
constexpr SmallTeam eigh_8[] = {{8, 1}, {10, 2}, {15, 4}, {24, 8}};
constexpr SmallTeam eigh_16[] = {{6, 1}, {12, 4}, {19, 8}};
constexpr SmallTeam svd_4[] = {{8, 1}, {12, 2}, {17, 4}, {29, 8}};
constexpr SmallTeam svd_8[] = {{7, 1}, {12, 4}, {20, 8}, {24, 16}};
constexpr SmallTeam svd_16[] = {{5, 1}, {9, 4}, {13, 8}, {20, 16}};
constexpr SmallTeam spectrum_4[] = {{13, 1}, {21, 4}, {28, 8}};
constexpr SmallTeam spectrum_8[] = {{10, 1}, {16, 4}, {24, 8}};
constexpr SmallTeam spectrum_16[] = {{7, 1}, {11, 4}, {19, 8}};

// A larger or a taller matrix does best with a lane for about so many of its bytes.
constexpr std::size_t bytes_per_lane = 256;

// With a warp for each scheduler of a large GPU or fewer, only the latency of one matrix counts.
constexpr std::int64_t few_lanes = 16384;
constexpr std::int64_t few_matrices = few_lanes / 32;
constexpr std::int64_t min_order_for_few = 12;  // from which a block has the lower latency

// For Cholesky, QR, and LU with the solves: the most bytes, of a matrix and a chunk of right-hand
// sides, that are best with 1, 2, 4, ... lanes. See benchmarks/direct_tiers.cpp.
constexpr std::size_t cholesky_bytes[] = {130, 300, 1200, 2500, 5500, 18000, 45000, 115000};
constexpr std::size_t qr_bytes[] = {300, 900, 1900, 4600, 10000, 18000, 40000, 115000};
constexpr std::size_t lu_bytes[] = {300, 900, 1500, 4600, 8000, 18000, 40000, 115000};
// A longer panel has enough to do for a whole block.
constexpr std::int64_t max_warp_panel = 256;
// Twice as many right-hand sides of this size make a chunk.
constexpr std::size_t short_line_bytes = 128;
// A part loads or factors its matrix again, so it needs many right-hand sides unless the GPU idles.
struct Parts {
  std::int64_t teams;
  std::int64_t sides;
};
constexpr Parts idle_gpu{128, 8};
constexpr Parts busy_gpu{2048, 512};

// A matrix with no more than so many columns and right-hand sides is one panel.
constexpr std::int64_t thin_side = 16;
// A CPU thread's running sums down a longer column lose digits. The blocked routes cut it into slices.
constexpr std::int64_t longest_column = 1 << 16;
// A larger triangle leaves too little room on chip for its right-hand sides.
constexpr std::size_t max_whole_triangle_bytes = 140000;

// Blocked pivoting reads the matrix for each column, which one that is nearly all on chip can beat.
constexpr std::size_t max_pivoted_bytes = 280000;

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
// For Cholesky, LU, QR and the solves, counting right-hand sides as columns if they are more.
constexpr std::int64_t lapack_direct_entries = 576;
constexpr std::int64_t lapack_direct_complex_entries = 256;
constexpr std::int64_t lapack_many_solves_entries = 64;
constexpr std::int64_t lapack_few_products_entries = 4096;
// clang-format on

std::span<const Tier> tiers_for(const Problem& problem) {
  using Tiers = std::span<const Tier>;
  static constexpr Tiers table[2][3] = {{values_4, values_8, values_16},
                                        {vectors_4, vectors_8, vectors_16}};
  Tiers tiers = table[eig::needs_vectors(problem) ? 1 : 0][size_of(problem.dtype) / 8];
  if (problem.operation == Operation::hessenberg) tiers = reduction;
  return problem.rows <= tiers.back().max_order ? tiers : large;
}

int lanes_for_bytes(std::size_t bytes) {
  return static_cast<int>(
      std::bit_floor(std::min<std::size_t>(bytes / bytes_per_lane, max_block_size)));
}

/// The lanes that take QR steps on a matrix that is not wide, or 0 if a block is faster.
int small_team_for(const Problem& problem, std::int64_t rows, std::int64_t n) {
  static constexpr std::span<const SmallTeam> table[3][3] = {
      {spectrum_4, spectrum_8, spectrum_16}, {eigh_4, eigh_8, eigh_16}, {svd_4, svd_8, svd_16}};
  const int factors = problem.operation == Operation::svd ? 2 : 1;
  const auto teams = table[problem.options.vectors ? factors : 0][size_of(problem.dtype) / 8];
  const auto team = std::ranges::lower_bound(teams, n, {}, &SmallTeam::max_order);
  const Problem reduced{.rows = rows, .cols = n, .options = problem.options};
  const std::size_t bytes = rows * spectral::left_cols(reduced) * size_of(problem.dtype);
  if (team == teams.end() || bytes > (rows < 4 * n ? 26 : 16) * bytes_per_lane) return 0;
  if (problem.batch <= few_matrices && n >= min_order_for_few) return 0;
  int lanes = std::max(team->lanes, rows > n + 1 ? lanes_for_bytes(bytes / 2) : 1);
  while (lanes < std::min<std::int64_t>(rows, 16) && problem.batch * lanes <= few_lanes) lanes *= 2;
  return lanes;
}

/// The lanes that divide and conquer: one for each column at least, unless a second warp would have
/// too few of these to earn its registers.
int block_for(const Problem& problem, std::int64_t rows, std::int64_t n) {
  const std::size_t bytes = rows * n * size_of(problem.dtype);
  const bool one_warp = problem.batch > few_matrices && size_of(problem.dtype) == 4 &&
                        n <= (problem.options.vectors ? 38 : 50);
  const auto for_columns =
      static_cast<int>(std::min<std::int64_t>(n, one_warp ? 32 : max_block_size));
  // eigh does less between two barriers, so that more than eight warps only pay off chip.
  const bool is_eigh = problem.operation == Operation::eigh;
  const int most = is_eigh && bytes <= std::size_t{200} * 1024 ? 256 : max_block_size;
  return std::max(for_columns, std::min(lanes_for_bytes(bytes), most));
}

bool is_direct(Operation operation) {
  return operation >= Operation::qr && operation <= Operation::slogdet;
}

int parts_for(std::int64_t batch, std::int64_t sides, Platform platform) {
  const auto parts = [&](Parts rule) {
    return static_cast<int>(
        std::min(rule.teams / std::max<std::int64_t>(batch, 1), sides / rule.sides));
  };
  const int most = platform == Platform::cpu ? cpu_threads() : INT_MAX;
  return std::clamp(std::max(parts(idle_gpu), parts(busy_gpu)), 1, most);
}

std::size_t bytes_of(const Problem& problem) {
  return problem.rows * problem.cols * size_of(problem.dtype);
}

bool is_thin(const Problem& problem) {
  const direct::Needs needs = direct::needs_of(problem);
  return std::min(needs.lines, needs.length) <= thin_side && needs.sides <= thin_side;
}

std::span<const std::size_t> team_limits(Operation operation) {
  if (operation == Operation::cholesky) return cholesky_bytes;
  return operation <= Operation::apply_q ? qr_bytes : lu_bytes;
}

bool lapack_is_faster_directly(const Problem& problem) {
  const std::int64_t sides = direct::needs_of(problem).sides;
  std::int64_t from =
      is_complex(problem.dtype) ? lapack_direct_complex_entries : lapack_direct_entries;
  if (problem.operation == Operation::apply_q) {
    if (sides < 4) from = lapack_few_products_entries;
  } else if (sides >= 4) {
    from = lapack_many_solves_entries;
  }
  return problem.rows >= 8 && problem.cols >= 4 &&
         problem.rows * std::max(problem.cols, sides) >= from;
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
  const std::size_t row_bytes = n * size_of(problem.dtype);
  tuning.qr_first = m >= 2 * n && m * row_bytes > tuning.workspace_free_bytes;
  tuning.qr_lanes = n <= 48 ? 128 : 256;
  const std::int64_t rows = tuning.qr_first ? n : m;
  const int small_team = platform == Platform::cpu ? static_cast<int>(n <= max_cpu_iteration_order)
                                                   : small_team_for(problem, rows, n);
  tuning.method = small_team > 0 ? Method::iteration : Method::divide_on_chip;
  tuning.lanes = small_team > 0 ? small_team : block_for(problem, rows, n);
  return tuning;
}

DirectTuning direct_tuning(const Problem& problem, Platform platform) {
  const direct::Needs needs = direct::needs_of(problem);
  const std::int64_t longer = std::max(needs.lines, needs.length);
  const std::size_t line_bytes = needs.length * size_of(problem.dtype);
  DirectTuning tuning;
  tuning.parts = parts_for(problem.batch, needs.sides, platform);
  tuning.chunk_limit = line_bytes <= short_line_bytes ? 256 : 128;
  tuning.warp_panel = longer <= max_warp_panel;

  const std::int64_t chunk = std::min<std::int64_t>(needs.sides / tuning.parts, tuning.chunk_limit);
  const bool many_sides = chunk > 2 * longer;
  if (needs.lines == needs.length && longer <= direct::max_fixed_order && !many_sides) {
    tuning.storage = Storage::fixed;
  } else if (needs.length < needs.tile_width || needs.length == needs.tile_width + 1) {
    tuning.storage = Storage::entries;  // tiles would be mostly padding
  }
  if (platform == Platform::cpu) return tuning;
  // With long entries, LU also gains by leaving out a third tile that has one column.
  const bool ragged = problem.operation == Operation::lu_factor && size_of(problem.dtype) > 4 &&
                      needs.length == 2 * needs.tile_width + 1;
  if (ragged) tuning.storage = Storage::entries;

  const auto limits = team_limits(problem.operation);
  const std::size_t bytes = (needs.lines + chunk) * line_bytes;
  std::int64_t lanes = 1 << (std::ranges::lower_bound(limits, bytes) - limits.begin());
  if (ragged) lanes = std::max<std::int64_t>(lanes, 4);
  if (!tuning.warp_panel && bytes > limits.back()) lanes = max_block_size;
  while (many_sides && 2 * lanes < chunk) lanes *= 2;
  const std::int64_t useful = std::min<std::int64_t>(2 * std::max(longer, chunk), 256);
  while (lanes < useful && problem.batch * tuning.parts <= few_lanes / lanes) lanes *= 2;
  tuning.lanes = static_cast<int>(lanes);
  return tuning;
}

bool may_take_blocks(const Problem& problem) {
  if (problem.options.pivoting && problem.rows > longest_column) return true;
  if (problem.options.pivoting) return !is_thin(problem) && bytes_of(problem) > max_pivoted_bytes;
  return !is_thin(problem) || problem.operation <= Operation::apply_q;
}

bool may_spill(const Problem& problem) { return is_thin(problem) || !may_take_blocks(problem); }

bool takes_blocks(const Problem& problem, Platform platform, bool fits_on_chip) {
  const bool few = problem.batch < idle_gpu.teams;
  if (platform == Platform::cpu && problem.rows > longest_column) return true;
  if (is_thin(problem)) {
    return !fits_on_chip && few && problem.rows > problem.cols && !problem.options.pivoting;
  }
  const Operation operation = problem.operation;
  const bool substitutes = operation == Operation::solve_triangular ||
                           operation == Operation::cho_solve || operation == Operation::lu_solve;

  return !fits_on_chip ||
         (substitutes && (problem.right_hand_sides <= blocked_tuning(problem).few_sides ||
                          (bytes_of(problem) > max_whole_triangle_bytes && !few)));
}

large::Tuning blocked_tuning(const Problem& /*problem*/) { return {}; }

bool lapack_is_faster(const Problem& problem) {
  if (is_direct(problem.operation)) return lapack_is_faster_directly(problem);
  if (problem.operation >= Operation::eigh) {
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
