// Times eig on every GPU tier that can take a size: the source of src/linalg/thresholds.cpp.
//
//   shoal_eig_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_eig_tiers eig,eigvals float32,complex128 8,32,64
//
// A tier is a residence and a number of lanes: c16 on chip, h96 Hessenberg form on chip, d160 in
// device memory, r1 in registers; `table` is the one in use. Each line has the shorter of two times
// of each, in ms. tiers.hpp says how a shape is written.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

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
  return split("c96,c160,c288,h96,h160,h288");
}

Operation operation_named(const std::string& text) {
  for (const Operation operation : {Operation::eig, Operation::schur, Operation::hessenberg}) {
    if (text == name(operation)) return operation;
  }
  if (text == "eigvals") return Operation::eig;
  throw std::invalid_argument("there is no operation " + text);
}

/// Leaves out the tiers that the device cannot give this size.
void time_tiers(const std::string& operation, Problem problem, Device device,
                const std::vector<std::string>& tiers) {
  problem.operation = operation_named(operation);
  problem.options.vectors = operation != "eigvals";
  const bench::Timer timer(problem, device);
  for (const std::string& tier : tiers.empty() ? likely_tiers(problem.rows) : tiers) {
    EigTuning tuning = eig_tuning(problem);
    if (tier != "table") {
      tuning.residence = static_cast<eig::Residence>(std::string("chdr").find(tier[0]));
      tuning.lanes = std::stoi(tier.substr(1));
    }
    const Plan plan = eig::plan_native(problem, device, tuning);
    if (tier != "table" && plan.kernel != eig::describe_tier(tuning.lanes, tuning.residence))
      continue;
    std::printf("  %s %.3f", tier.c_str(), timer.milliseconds(plan));
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_tiers); }
