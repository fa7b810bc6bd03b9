// Plans a program's launch.
#pragma once

#include <string>

#include "linalg/functions/programs/tuning.hpp"
#include "platform/launch.hpp"
#include "shoal/plan.hpp"

namespace shoal::functions {

std::size_t program_workspace(const Needs& needs, const Problem& problem,
                              const Tuning& tuning = {});

template <class Program>
std::size_t workspace_of(const Problem& problem) {
  return program_workspace(Program::needs, problem);
}

/// A program's launch for the problem's dtype, batch, rows and columns.
class ProgramLaunch {
 public:
  /// With the table's tuning, unless one is given.
  template <class Program>
  ProgramLaunch(Program /*program*/, const Problem& problem, Device device,
                const std::optional<Tuning>& tuning = std::nullopt)
      : ProgramLaunch(Program::needs, problem, device, tuning,
                      [](const Job& job, Dtype dtype, Queue queue) {
                        launch(ProgramJob<Program>{job}, dtype, queue);
                      }) {}

  void enqueue(const Operands& operands, Workspace workspace, Stream stream) const;

  /// A plan that is this launch alone, for `problem`, with the operands that `bind` makes.
  [[nodiscard]] Plan plan(const Problem& problem, const std::string& method,
                          std::function<Operands(const Buffers&)> bind) const;

  [[nodiscard]] std::string describe(const std::string& method) const;
  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  using Start = void (*)(const Job&, Dtype, Queue);

  ProgramLaunch(const Needs& needs, const Problem& problem, Device device,
                const std::optional<Tuning>& given, Start start);

  Job job_;
  Dtype dtype_;
  Device device_;
  Start start_;
  std::size_t workspace_bytes_ = 0;
};

/// The buffers as a program's operands, in their order.
Operands operands_of(const Buffers& buffers);

}  // namespace shoal::functions
