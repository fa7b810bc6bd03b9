// The eigenvalues of two 2x2 matrices, on a GPU if this library has one and else on the CPU.
#include <array>
#include <complex>
#include <exception>
#include <iostream>
#include <shoal/shoal.hpp>

namespace {

shoal::Device best_device() {
  try {
    if (const auto gpu = shoal::gpu_platform(); gpu && shoal::device_count(*gpu) > 0)
      return {*gpu, 0};
  } catch (const shoal::Error& error) {
    std::cerr << error.what() << '\n';
  }
  return {};
}

void print_eigenvalues(shoal::Device device) {
  const shoal::Problem problem{.operation = shoal::Operation::eig,
                               .dtype = shoal::Dtype::float64,
                               .batch = 2,
                               .rows = 2,
                               .cols = 2,
                               .options = {.vectors = false}};
  const shoal::Plan plan = shoal::plan(problem, device);

  const std::array<double, 8> matrices{0, -2, 2, 0, /* and */ 2, 1, 1, 2};
  std::array<std::complex<double>, 4> values;
  shoal::DeviceBuffer a(device, sizeof(matrices));
  const shoal::DeviceBuffer w(device, sizeof(values));
  const shoal::DeviceBuffer workspace(device, plan.workspace_bytes);
  a.upload(matrices.data());

  const std::array inputs{shoal::Input::row_major(a.data(), 2, 2)};
  const std::array outputs{shoal::Output::row_major(w.data(), 2, 1)};
  shoal::run(plan, {inputs, outputs}, {workspace.data(), workspace.size()});

  w.download(values.data());
  for (const std::complex<double> value : values) std::cout << value << ' ';
  std::cout << '\n';
}

}  // namespace

int main() {
  try {
    print_eigenvalues(best_device());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
