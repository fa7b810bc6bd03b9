// Times the tiers of expm and its derivative: the source of
// src/linalg/functions/programs/tuning.cpp.
//
//   shoal_function_tiers OPERATIONS DTYPES SHAPES [TIERS]     each a comma-separated list
//   shoal_function_tiers expm,expm_frechet float32 8,32 table,b64,m256:128:64
//
// A tier is a letter and a number of lanes: b64 a block on chip, p64 the same without tensor cores,
// m256 in memory, and s256 the same with the blocks spread over the batch. Those two go on with a
// tile's rows and columns, and may end with the most blocks for a matrix. Each line has the times
// in ms. tiers.hpp says how a shape is written.
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "linalg/functions/programs/plan.hpp"
#include "tiers.hpp"

namespace {

using namespace shoal;  // NOLINT(google-build-using-namespace)

using functions::Tier;

std::optional<functions::Tuning> tuning_of(const std::string& tier) {
  if (tier == "table") return std::nullopt;
  const std::vector<std::string> numbers = bench::split(tier.substr(1), ':');
  functions::Tuning tuning{Tier::block, std::stoi(numbers.at(0)), tier[0] != 'p'};
  if (tier[0] == 'm' || tier[0] == 's') {
    tuning.by_parts = tier[0] == 's';
    tuning.tier = Tier::in_memory;
    tuning.tile_rows = std::stoi(numbers.at(1));
    tuning.tile_cols = std::stoi(numbers.at(2));
    tuning.parts = numbers.size() > 3 ? std::stoi(numbers[3]) : 512;
    tuning.workspace_free_bytes = 0;
  }
  return tuning;
}

void time_tiers(const std::string& operation, Problem problem, Device device,
                const std::vector<std::string>& tiers) {
  bench::set_operation(operation, problem);
  const bench::Timer timer(problem, device, 6);
  for (const std::string& tier : tiers.empty() ? bench::split("table") : tiers) {
    try {
      const auto launch =
          problem.operation == Operation::expm
              ? functions::ProgramLaunch(functions::Exponential{}, problem, device, tuning_of(tier))
              : functions::ProgramLaunch(functions::ExponentialFrechet{}, problem, device,
                                         tuning_of(tier));
      std::printf("  %s %.3f", tier.c_str(),
                  timer.milliseconds(launch.plan(problem, "", functions::operands_of)));
    } catch (const Error& error) {
      if (error.status() != Status::unavailable) throw;
    }
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::time_cases(argc, argv, time_tiers); }
