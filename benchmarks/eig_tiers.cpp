// Times eig on every GPU tier that can take a size: the source of src/linalg/thresholds.cpp.
//
//   shoal_eig_tiers OPERATIONS DTYPES ORDERS [TIERS]     each a comma-separated list
//   shoal_eig_tiers eig,eigvals float32,complex128 8,32,64
//
// A tier is a residence and a number of lanes: c16 on chip, h96 Hessenberg form on chip, d160 in
// device memory, r1 in registers; `table` is the one in use. Each line has the shorter of two times
// of each, in ms, for a batch of 2^23 entries (at most 262,144 matrices), or for an order written
// as BATCHxORDER.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "linalg/eig/plan.hpp"
#include "shoal/shoal.hpp"

namespace {

using namespace shoal;  // NOLINT(google-build-using-namespace)

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

template <class R>
DeviceBuffer normal_values(Device device, std::size_t count) {
  static std::vector<R> values;
  static std::mt19937 generator;  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  std::normal_distribution<R> normal;
  while (values.size() < count) values.push_back(normal(generator));
  DeviceBuffer buffer(device, count * sizeof(R));
  buffer.upload(values.data());
  return buffer;
}

class Timer {
 public:
  Timer(const Problem& problem, Device device)
      : workspace_(device, native_workspace_per_matrix(problem) * problem.batch) {
    const std::size_t reals =
        problem.batch * problem.rows * problem.cols * (is_complex(problem.dtype) ? 2 : 1);
    memory_.push_back(is_single_precision(problem.dtype) ? normal_values<float>(device, reals)
                                                         : normal_values<double>(device, reals));
    input_ = Input::row_major(memory_.back().data(), problem.rows, problem.cols);
    for (const OutputShape& shape : output_shapes(problem)) {
      memory_.emplace_back(device, problem.batch * shape.rows * shape.cols * size_of(shape.dtype));
      outputs_.push_back(Output::row_major(memory_.back().data(), shape.rows, shape.cols));
    }
  }

  [[nodiscard]] double milliseconds(const Plan& plan) const {
    double times[2];
    for (double& time : times) {
      const auto start = std::chrono::steady_clock::now();
      run(plan, {{&input_, 1}, outputs_}, {workspace_.data(), workspace_.size()});
      synchronize(plan.device);
      time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                 .count();
    }
    return std::ranges::min(times);
  }

 private:
  DeviceBuffer workspace_;
  std::vector<DeviceBuffer> memory_;
  Input input_;
  std::vector<Output> outputs_;
};

std::vector<std::string> likely_tiers(std::int64_t n) {
  if (n <= 12) return split("r1,c1,c2,c4,c8");
  if (n <= 26) return split("c2,c4,c8,c16,c32");
  if (n <= 44) return split("c8,c16,c32,c64,c96,h64");
  if (n <= 80) return split("c32,c64,c96,c160,h64,h96,h160");
  return split("c96,c160,c288,h96,h160,h288");
}

/// Leaves out the tiers that the device cannot give this size.
void time_tiers(const Problem& problem, Device device, const std::vector<std::string>& tiers) {
  const Timer timer(problem, device);
  for (const std::string& tier : tiers) {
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
  std::printf("\n");
}

Operation operation_named(const std::string& text) {
  for (const Operation operation : {Operation::eig, Operation::schur, Operation::hessenberg}) {
    if (text == name(operation)) return operation;
  }
  if (text == "eigvals") return Operation::eig;
  throw std::invalid_argument("there is no operation " + text);
}

void time_all(const std::vector<std::string>& arguments) {
  const Device device{gpu_platform().value_or(Platform::cuda), 0};
  for (const std::string& operation : split(arguments[0])) {
    for (const Dtype dtype :
         {Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::complex128}) {
      if (std::ranges::count(split(arguments[1]), name(dtype)) == 0) continue;
      for (const std::string& shape : split(arguments[2])) {
        const std::size_t cross = shape.find('x');
        const std::int64_t n = std::stoi(shape.substr(cross + 1));
        const std::int64_t batch = cross != std::string::npos
                                       ? std::stoi(shape)
                                       : std::clamp<std::int64_t>((1 << 23) / (n * n), 1, 1 << 18);
        const Problem problem{operation_named(operation),         dtype, batch, n, n,
                              {.vectors = operation != "eigvals"}};
        std::printf("%s %s %ldx%ld", operation.c_str(), std::string(name(dtype)).c_str(), batch, n);
        time_tiers(problem, device, arguments.size() > 3 ? split(arguments[3]) : likely_tiers(n));
      }
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: shoal_eig_tiers OPERATIONS DTYPES ORDERS [TIERS]\n", stderr);
    return 2;
  }
  try {
    time_all({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
