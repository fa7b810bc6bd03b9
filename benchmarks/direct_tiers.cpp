// Times Cholesky, LU, LDL, QR and their solves on every GPU tier that can take a shape: the source
// of their tuning files.
//
//   shoal_direct_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_direct_tiers cholesky,qrp,solve:4 float32,complex128 8,32,10000x256x32
//
// An operation is one of the library's, or qrp for pivoted QR. After a colon come its right-hand
// sides. A tier is a storage and a number of lanes: f1 fixed, e2 entries, t64 tiles, s512 spilled,
// h64 packed. g16x1 is a grid of at least 16 lanes, with register tile 1.
// With w appended the whole block factors a panel, with c8 a chunk has 8 right-hand sides, and with
// p4 they go to 4 teams. b is the blocked route, and bp16t32r64 has these panels, triangles and
// reflectors; with o it uses shoal's own product, d64 is a `blas_depth`, l512 a
// `streamed_order`, f0 a `fused_rows`, s2 a `fused_levels`, k900 a `one_block_bytes` in kB and m0
// a `strip_rows`. `table` is the one in use. Times are in ms, and shapes as in tiers.hpp.
#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "api/tuned_plans.hpp"
#include "linalg/ldl/plan.hpp"
#include "operation/tier_text.hpp"
#include "tiers.hpp"

namespace {

using namespace shoal;  // NOLINT(google-build-using-namespace)
using bench::split;

std::vector<std::string> likely_tiers(std::int64_t n) {
  if (n <= 4) return split("f1,e1,e2,t1");
  if (n <= 14) return split("e1,e2,e4,e8,t1,t2,t4,t8");
  if (n <= 28) return split("e4,e8,t2,t4,t8,t16,t32");
  if (n <= 56) return split("t8,t16,t32,t64,t64w");
  if (n <= 88) return split("t32,t64,t64w,t96,t96w,t128,t128w");
  return split("t64,t128,t128w,t256,t256w,t512");
}

int number_after(const std::string& tier, char letter, int otherwise) {
  const std::size_t at = tier.find(letter);
  return at == std::string::npos ? otherwise : std::stoi(tier.substr(at + 1));
}

blocked::Tuning blocks_named(const std::string& tier) {
  const blocked::Tuning usual;
  return {.panel = number_after(tier, 'p', usual.panel),
          .triangle = number_after(tier, 't', usual.triangle),
          .reflectors = number_after(tier, 'r', usual.reflectors),
          .uses_blas = tier.find('o') == std::string::npos,
          .blas_depth = number_after(tier, 'd', usual.blas_depth),
          .streamed_order = number_after(tier, 'l', usual.streamed_order),
          .fused_rows = number_after(tier, 'f', usual.fused_rows),
          .fused_levels = number_after(tier, 's', usual.fused_levels),
          .one_block_bytes =
              1e3 * number_after(tier, 'k', static_cast<int>(usual.one_block_bytes / 1e3)),
          .strip_rows = number_after(tier, 'm', usual.strip_rows)};
}

direct::Tuning tuning_named(const std::string& tier) {
  constexpr std::array storages{Storage::fixed,   Storage::entries,   Storage::tiles,
                                Storage::spilled, Storage::registers, Storage::packed};
  return {.storage = storages.at(std::string("fetsgh").find(tier[0])),
          .lanes = number_after(tier, tier[0], 1),
          .warp_panel = tier.find('w') == std::string::npos,
          .chunk_limit = number_after(tier, 'c', INT_MAX),
          .parts = number_after(tier, 'p', 1),
          .tile = number_after(tier, 'x', 0),
          .grid_lanes = number_after(tier, 'g', 1)};
}

/// Leaves out the lanes that the device cannot give this shape.
void time_tiers(const std::string& operation, Problem problem, Device device,
                const std::vector<std::string>& tiers) {
  bench::set_operation(operation, problem);
  const bench::Timer timer(problem, device, 4);
  const bool is_ldl =
      problem.operation == Operation::ldl_factor || problem.operation == Operation::ldl_solve;
  for (const std::string& tier :
       tiers.empty() ? likely_tiers(std::max(problem.rows, problem.cols)) : tiers) {
    Plan plan;
    if (tier == "table") {
      plan = is_ldl ? ldl::plan(problem, device) : factorization_of(problem).plan(problem, device);
    } else if (tier[0] == 'b') {
      plan = factorization_of(problem).plan_blocked(problem, device, blocks_named(tier));
    } else {
      plan = is_ldl ? ldl::plan_native(problem, device, tuning_named(tier))
                    : direct::plan(factorization_of(problem).on_chip, problem, device,
                                   tuning_named(tier));
      if (tier[0] == 'g' ? !plan.kernel.ends_with("registers")
                         : !plan.kernel.starts_with(describe_team(tuning_named(tier).lanes)))
        continue;
    }
    std::printf("  %s %.4f", tier.c_str(), timer.milliseconds(plan));
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_tiers); }
