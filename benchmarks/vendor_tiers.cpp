// Times the choices of the vendor route: the source of the families' vendor tunings.
//
//   shoal_vendor_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_vendor_tiers eigh,svd,solve:4 float32 1x1024x1024,16x512x512 1,4,1b,4p
//
// A tier is a number of streams. With b appended it takes a batched routine, and with p the polar
// SVD. `table` is the one in use. Times are in ms. tiers.hpp says how the rest is written.
#include "api/tuned_plans.hpp"
#include "tiers.hpp"

namespace {

using namespace shoal;  // NOLINT(google-build-using-namespace)

void time_tiers(const std::string& operation, Problem problem, Device device,
                const std::vector<std::string>& tiers) {
  bench::set_operation(operation, problem);
  problem.backend = Backend::vendor;
  const bench::Timer timer(problem, device);
  for (const std::string& tier : tiers.empty() ? bench::split("1,2,4,8") : tiers) {
    const Plan chosen =
        tier == "table" ? plan(problem, device)
                        : plan_vendor(problem, device,
                                      {std::stoi(tier), tier.ends_with('b'), tier.ends_with('p')});
    std::printf("  %s %.4f", tier.c_str(), timer.milliseconds(chosen));
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_tiers); }
