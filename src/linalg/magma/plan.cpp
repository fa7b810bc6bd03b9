#include "linalg/magma/plan.hpp"

#include <algorithm>
#include <vector>

#include "linalg/blocked/moves.hpp"
#include "linalg/magma/routines.hpp"
#include "operation/one_matrix.hpp"
#include "platform/gpu.hpp"
#include "platform/memory.hpp"
#include "platform/streams.hpp"
#include "shoal/memory.hpp"

namespace shoal::magma {
namespace {

/// One matrix's operands, column-major in one buffer, so that one copy moves them between the host
/// and a GPU.
class PackedOperands {
 public:
  explicit PackedOperands(std::vector<OperandShape> shapes) : shapes_(std::move(shapes)) {
    for (const OperandShape& shape : shapes_) {
      offsets_.push_back(
          arena_.take(shape.rows * shape.cols * size_of(shape.dtype), workspace_alignment));
    }
  }

  [[nodiscard]] std::size_t bytes() const { return arena_.size(); }

  template <class Operand>
  [[nodiscard]] std::vector<Operand> at(void* memory) const {
    std::vector<Operand> operands(shapes_.size());
    for (std::size_t k = 0; k < shapes_.size(); ++k) {
      operands[k] = Operand::column_major(static_cast<std::byte*>(memory) + offsets_[k],
                                          shapes_[k].rows, shapes_[k].cols);
    }
    return operands;
  }

  template <class From, class To>
  void copy(const blocked::Schedule& schedule, const From& from, const To& to) const {
    for (std::size_t k = 0; k < shapes_.size(); ++k) {
      const OperandShape& shape = shapes_[k];
      const Dtype bits = shape.dtype == Dtype::int32 ? Dtype::float32 : shape.dtype;
      blocked::copy(schedule, blocked::matrices_of(from[k], bits, shape.rows, shape.cols),
                    blocked::matrices_of(to[k], bits, shape.rows, shape.cols));
    }
  }

 private:
  std::vector<OperandShape> shapes_;
  std::vector<std::int64_t> offsets_;
  Arena arena_;
};

/// Takes the matrices one at a time.
struct Route {
  lapack::Solver solver;
  Plan native;  ///< for one matrix
  PackedOperands inputs{input_shapes(native.problem)};
  PackedOperands outputs{output_shapes(native.problem)};

  [[nodiscard]] bool on_gpu() const { return native.device.platform != Platform::cpu; }

  [[nodiscard]] std::size_t staging_bytes() const {
    return on_gpu() ? std::max(inputs.bytes(), outputs.bytes()) : 0;
  }

  /// Returns whether MAGMA has solved the matrix, and written its results.
  [[nodiscard]] bool solve(const Buffers& one, Workspace workspace, Stream stream) const {
    std::vector<std::byte> memory(solver.scratch_bytes);
    const auto on_host = [&](const Buffers& buffers) {
      return solver.solve(buffers, 0, lapack::Scratch(memory.data())) == info_ok;
    };
    if (on_gpu()) return solve_from_gpu(on_host, one, workspace.data, stream);
    return on_host(one);
  }

  template <class OnHost>
  bool solve_from_gpu(const OnHost& on_host, const Buffers& one, void* staging,
                      Stream stream) const {
    const Device device = native.device;
    const blocked::Schedule schedule{device, device_properties(device), 1, {}, stream};
    std::vector<std::byte> given(inputs.bytes());
    std::vector<std::byte> results(outputs.bytes());
    inputs.copy(schedule, one.inputs, inputs.at<Output>(staging));
    synchronize(device, stream);
    gpu::copy(device.ordinal, given.data(), staging, given.size());
    bool solved = false;
    gpu::with_device(device.ordinal, [&] {
      solved = on_host({inputs.at<Input>(given.data()), outputs.at<Output>(results.data())});
    });
    if (!solved) return false;
    gpu::copy(device.ordinal, staging, results.data(), results.size());
    outputs.copy(schedule, outputs.at<Input>(staging), one.outputs);
    return true;
  }
};

}  // namespace

Plan plan(const Problem& problem, Device device, MakeSolver make_solver) {
  const Plan native = plan_one_natively(problem, device);
  const Route route{make_solver(native.problem, routines), native};

  const auto enqueue = [route, device, batch = problem.batch, shapes = OperandShapes(problem)](
                           const Buffers& buffers, Workspace workspace, Stream stream) {
    for (std::int64_t index = 0; index < batch; ++index) {
      const OneMatrix matrix(buffers, shapes, index);
      const Buffers one = matrix.buffers();
      if (!route.solve(one, workspace, stream)) {
        route.native.enqueue(one, workspace, stream);
      } else if (one.info != nullptr) {
        clear(device, one.info, sizeof(*one.info), stream);
      }
    }
  };
  return {.problem = problem,
          .device = device,
          .route = Backend::magma,
          .kernel = "MAGMA " + route.solver.routine + (route.on_gpu() ? " by way of the host" : ""),
          .workspace_bytes = std::max(route.staging_bytes(), route.native.workspace_bytes),
          .capturable = false,
          .enqueue = enqueue};
}

}  // namespace shoal::magma
