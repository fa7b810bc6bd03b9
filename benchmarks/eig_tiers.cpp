// Times eig on every GPU tier that can take a size: the source of src/linalg/eig/tuning.cpp.
//
//   shoal_eig_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_eig_tiers eig,eigvals float32,complex128 8,32,64
//
// A tier is a residence and a number of lanes: c16 on chip, h96 Hessenberg form on chip, r1 in
// registers; `table` is the one in use. It takes the wide kernel if it goes on with changes to its
// tuning, as in c256:b8: bulges, steps and rows for each bulge. `b` is the blocked route, with
// changes as in b:w32:b16: window, enough, fair, bulges, steps, lanes (t), lines and blocks (k).
// Each line has the shorter of two times of each, in ms. tiers.hpp says how a shape is written.
#include <cstdio>
#include <optional>
#include <span>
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
  if (n <= 128) return split("c96,c160,c256:b4,c256:b8,h128,h256:b4,h256:b8");
  return split("h256:b8,h512:b8,b");
}

Operation operation_named(const std::string& text) {
  for (const Operation operation : {Operation::eig, Operation::schur, Operation::hessenberg}) {
    if (text == name(operation)) return operation;
  }
  if (text == "eigvals") return Operation::eig;
  throw std::invalid_argument("there is no operation " + text);
}

/// Sets the fields whose `letters` start the words of `tier` after its first.
void apply_changes(const std::string& tier, const std::string& letters,
                   const std::vector<int*>& fields) {
  const std::vector<std::string> words = split(tier, ':');
  for (const std::string& change : std::span(words).subspan(1)) {
    const std::size_t field = letters.find(change[0]);
    if (field == std::string::npos) throw std::invalid_argument("there is no change " + change);
    *fields[field] = std::stoi(change.substr(1));
  }
}

Plan blocked_plan(const Problem& problem, Device device, const std::string& tier) {
  auto tuning = eig::multishift_tuning(problem, device_properties(device));
  apply_changes(tier, "wefbstlk",
                {&tuning.window, &tuning.enough, &tuning.fair, &tuning.bulges, &tuning.steps,
                 &tuning.lanes, &tuning.lines, &tuning.blocks});
  return eig::plan_blocked(problem, device, tuning);
}

/// Nothing if the device cannot give this size the tier.
std::optional<Plan> plan_for(const Problem& problem, Device device, const std::string& tier) {
  if (tier == "table") return eig::plan(problem, device);
  if (tier[0] == 'b') return blocked_plan(problem, device, tier);
  eig::Tuning tuning{.lanes = std::stoi(tier.substr(1)),
                     .residence = static_cast<eig::Residence>(std::string("chr").find(tier[0])),
                     .wide = tier.find(':') != std::string::npos};
  apply_changes(tier, "bsr", {&tuning.bulges, &tuning.chain_steps, &tuning.rows_per_bulge});
  try {
    Plan plan = eig::plan_native(problem, device, tuning);
    if (plan.kernel == eig::describe_tier(tuning.lanes, tuning.residence, tuning.bulges))
      return plan;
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
