#include "linalg/thresholds.hpp"

#include <algorithm>
#include <span>

#include "linalg/eig/layout.hpp"

namespace shoal {
namespace {

using enum eig::Residence;

/// Serves the orders above the row before it, up to its own.
struct Tier {
  std::int64_t max_order;
  int lanes;
  eig::Residence residence;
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

// The order from which LAPACK beats the native route on a CPU, in the order of `Dtype`: see
// `shoal bench --device cpu --backend native --peers lapack`.
constexpr int lapack_eig[] = {22, 22, 48, 36};
constexpr int lapack_eigvals[] = {32, 36, 64, 64};
constexpr int lapack_schur[] = {20, 20, 48, 40};
constexpr int lapack_hessenberg[] = {24, 24, 14, 14};
// clang-format on

std::span<const Tier> tiers_for(const Problem& problem) {
  using Tiers = std::span<const Tier>;
  static constexpr Tiers table[2][3] = {{values_4, values_8, values_16},
                                        {vectors_4, vectors_8, vectors_16}};
  Tiers tiers = table[eig::needs_vectors(problem) ? 1 : 0][size_of(problem.dtype) / 8];
  if (problem.operation == Operation::hessenberg) tiers = reduction;
  return problem.rows <= tiers.back().max_order ? tiers : large;
}

}  // namespace

EigTuning eig_tuning(const Problem& problem) {
  const Tier tier =
      *std::ranges::lower_bound(tiers_for(problem), problem.rows, {}, &Tier::max_order);
  return {.lanes = tier.lanes, .residence = tier.residence};
}

SpectralTuning spectral_tuning(const Problem& problem) {
  const auto n = static_cast<int>(std::min(problem.rows, problem.cols));
  const auto m = std::max(problem.rows, problem.cols);
  if (m <= 4) return {Method::jacobi};
  if (n <= 24 && m * n <= 1024) return {Method::iteration, m <= 8 ? 1 : m <= 16 ? 4 : 8};
  return {Method::divide_on_chip, n, m >= 2 * n};
}

bool lapack_is_faster(const Problem& problem) {
  const int* from = eig::needs_vectors(problem) ? lapack_eig : lapack_eigvals;
  if (problem.operation == Operation::schur) from = lapack_schur;
  if (problem.operation == Operation::hessenberg) from = lapack_hessenberg;
  return problem.rows >= from[static_cast<int>(problem.dtype)];
}

}  // namespace shoal
