// Times eigh and svd on every GPU tier that can take a shape: the source of
// src/linalg/direct/tuning.cpp.
//
//   shoal_spectral_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_spectral_tiers eigh,svdvals float32,complex128 8,32,900x100
//
// A tier is a method and a number of lanes: j1 Jacobi, i8 QR iteration, c64 divide and conquer on
// chip, d256 the same in device memory, g64x1 with register tile 1 and at least 64 lanes. With q128
// appended, 128 lanes reduce by QR first, and with k32 after that in chunks of 32 KB. b64 is the
// blocked route with leaves of 64, b64q the same after QR, and b64m0 with no columns resident.
// `whole` is the table's without blocks, and `table` the one in use. Each line has the shorter of
// two times of each, in ms. tiers.hpp says how a shape is written.
#include <algorithm>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "linalg/eigh/blocked.hpp"
#include "linalg/eigh/plan.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "linalg/svd/blocked.hpp"
#include "linalg/svd/plan.hpp"
#include "tiers.hpp"

namespace {

using namespace shoal;  // NOLINT(google-build-using-namespace)
using bench::split;

std::vector<std::string> likely_tiers(std::int64_t n) {
  if (n <= 12) return split("j1,i1,i2,i4,i8");
  if (n <= 24) return split("i2,i4,i8,i16,c32");
  if (n <= 48) return split("i8,i16,i32,c32,c64,c96,c128");
  if (n <= 80) return split("c32,c64,c96,c128,c192,c256");
  if (n <= 128) return split("c96,c128,c256,c384,c512,d256,d512");
  return split("whole,b64");
}

eigh_svd::Tuning tuning_named(const std::string& tier) {
  const std::size_t qr = tier.find('q');
  eigh_svd::Tuning tuning{.method = static_cast<Method>(std::string("jicdgr").find(tier[0])),
                          .lanes = std::stoi(tier.substr(1)),
                          .qr_first = qr != std::string::npos};
  if (const std::size_t x = tier.find('x'); x != std::string::npos) {
    tuning.tile = std::stoi(tier.substr(x + 1));
    tuning.grid_lanes = tuning.lanes;
  }
  if (tuning.qr_first) tuning.qr_lanes = std::stoi(tier.substr(qr + 1));
  if (const std::size_t k = tier.find('k'); k != std::string::npos) {
    tuning.chunk_bytes = std::stoul(tier.substr(k + 1)) * 1024;
  }
  return tuning;
}

/// Nothing for a tier that the device cannot give this shape.
std::optional<Plan> plan_named(const std::string& tier, const Problem& problem, Device device) {
  const bool is_svd = problem.operation == Operation::svd;
  if (tier == "table") return (is_svd ? svd::plan : eigh::plan)(problem, device);
  if (tier[0] == 'b') {
    eigh_svd::BlockedTuning tuning = eigh_svd::blocked_tuning(problem);
    tuning.leaf = std::stoi(tier.substr(1));
    tuning.qr_first = tier.ends_with('q');
    if (const std::size_t m = tier.find('m'); m != std::string::npos) {
      tuning.blocks.resident_order = std::stoi(tier.substr(m + 1));
    }
    return (is_svd ? svd::plan_blocked : eigh::plan_blocked)(problem, device, tuning);
  }
  const eigh_svd::Tuning tuning =
      tier == "whole" ? eigh_svd::tuning_for(problem, device.platform) : tuning_named(tier);
  Plan plan = (is_svd ? svd::plan_native : eigh::plan_native)(problem, device, tuning, {});
  if (tier[0] == 'g' || tier[0] == 'r') {
    if (plan.kernel.find("registers") == std::string::npos) return std::nullopt;
  } else if (tier != "whole" &&
             plan.kernel != eigh_svd::describe_tier(tuning.lanes, tuning.method, tuning.qr_first)) {
    return std::nullopt;
  }
  return plan;
}

void time_tiers(const std::string& operation, Problem problem, Device device,
                const std::vector<std::string>& tiers) {
  if (std::ranges::count(split("eigh,eigvalsh,svd,svdvals"), operation) == 0) {
    throw std::invalid_argument("there is no operation " + operation);
  }
  problem.operation = operation.starts_with("svd") ? Operation::svd : Operation::eigh;
  problem.options.vectors = operation == name(problem.operation);
  const bench::Timer timer(problem, device);
  for (const std::string& tier :
       tiers.empty() ? likely_tiers(std::min(problem.rows, problem.cols)) : tiers) {
    if (const auto plan = plan_named(tier, problem, device)) {
      std::printf("  %s %.4f", tier.c_str(), timer.milliseconds(*plan));
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_tiers); }
