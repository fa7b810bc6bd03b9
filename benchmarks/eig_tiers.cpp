// Times eig on every GPU tier that can take a size: the source of src/linalg/direct/tuning.cpp.
//
//   shoal_eig_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_eig_tiers eig,eigvals float32,complex128 8,32,64
//
// A tier is a residence and a number of lanes: c16 on chip, h96 Hessenberg form on chip, r1 in
// registers; `table` is the one in use. `b` is the blocked route, and may go on with changes to its
// tuning, as in b:w32:b16: window, enough, bulges, steps, lanes (t), lines and blocks (k). Each
// line has the shorter of two times of each, in ms. tiers.hpp says how a shape is written.
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "linalg/eig/blocked/plan.hpp"
#include "linalg/eig/plan.hpp"
#include "tiers.hpp"

namespace {

using namespace shoal;  // NOLINT(google-build-using-namespace)

using bench::split;

std::vector<std::string> likely_tiers(std::int64_t n) {
  if (n <= 12) return split("r1,c1,c2,c4,c8");
  if (n <= 26) return split("c2,c4,c8,c16,c32");
  if (n <= 44) return split("c8,c16,c32,c64,c96,h64");
  if (n <= 80) return split("c32,c64,c96,c160,h64,h96,h160");
  if (n <= 128) return split("c96,c160,c288,h96,h160,h288");
  return split("h288,b");
}

Operation operation_named(const std::string& text) {
  for (const Operation operation : {Operation::eig, Operation::schur, Operation::hessenberg}) {
    if (text == name(operation)) return operation;
  }
  if (text == "eigvals") return Operation::eig;
  throw std::invalid_argument("there is no operation " + text);
}

Plan blocked_plan(const Problem& problem, Device device, const std::string& changes) {
  auto tuning = eig::multishift_tuning(problem, device_properties(device).processors);
  int* const fields[] = {&tuning.window, &tuning.enough, &tuning.bulges, &tuning.steps,
                         &tuning.lanes,  &tuning.lines,  &tuning.blocks};
  for (const std::string& change : split(changes, ':')) {
    if (change.empty()) continue;
    const std::size_t field = std::string("webstlk").find(change[0]);
    if (field == std::string::npos) throw std::invalid_argument("there is no change " + change);
    *fields[field] = std::stoi(change.substr(1));
  }
  return eig::plan_blocked(problem, device, tuning);
}

/// Nothing if the device cannot give this size the tier.
std::optional<Plan> plan_for(const Problem& problem, Device device, const std::string& tier) {
  if (tier == "table") return eig::plan(problem, device);
  if (tier[0] == 'b') return blocked_plan(problem, device, tier.substr(1));
  const eig::Tuning tuning{std::stoi(tier.substr(1)),
                           static_cast<eig::Residence>(std::string("chr").find(tier[0]))};
  try {
    Plan plan = eig::plan_native(problem, device, tuning);
    if (plan.kernel == eig::describe_tier(tuning.lanes, tuning.residence)) return plan;
  } catch (const Error& error) {
    if (error.status() != Status::unavailable) throw;
  }
  return std::nullopt;
}

void time_tiers(const std::string& operation, Problem problem, Device device,
                const std::vector<std::string>& tiers) {
  problem.operation = operation_named(operation);
  problem.options.vectors = operation != "eigvals";
  const bench::Timer timer(problem, device);
  for (const std::string& tier : tiers.empty() ? likely_tiers(problem.rows) : tiers) {
    if (const auto plan = plan_for(problem, device, tier)) {
      std::printf("  %s %.3f", tier.c_str(), timer.milliseconds(*plan));
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_tiers); }
