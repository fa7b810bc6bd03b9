#include "xla.hpp"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shoal/memory.hpp"
#include "shoal/shoal.hpp"
#include "vocabulary.hpp"
#include "xla/ffi/api/ffi.h"

namespace shoal::bindings {
namespace {

namespace ffi = xla::ffi;

/// One execution of a target.
struct Call {
  Operation operation;
  ffi::AnyBuffer operand;
  ffi::RemainingRets results;
  ffi::Dictionary attributes;
  Device device = {};
  Stream stream = nullptr;
};

[[noreturn]] void refuse(const Call& call, const std::string& why) {
  throw Error(Status::invalid_argument, std::string(name(call.operation)) + ": " + why);
}

template <class T>
T attribute(const Call& call, std::string_view key) {
  ffi::ErrorOr<T> value = call.attributes.get<T>(key);
  if (!value.has_value()) {
    refuse(call, "attribute '" + std::string(key) + "': " + value.error().message());
  }
  return *value;
}

Dtype operand_dtype(const Call& call) {
  switch (call.operand.element_type()) {
    case ffi::F32:
      return Dtype::float32;
    case ffi::F64:
      return Dtype::float64;
    case ffi::C64:
      return Dtype::complex64;
    case ffi::C128:
      return Dtype::complex128;
    default:
      refuse(call, "expected an operand of float32, float64, complex64 or complex128");
  }
}

/// The batch is read from the operand, never from an attribute: sharding shrinks it.
Problem read_problem(const Call& call) {
  const auto version = attribute<std::int32_t>(call, "version");
  if (version != xla_target_version) {
    refuse(call, "expected a call of version " + std::to_string(xla_target_version) + ", got " +
                     std::to_string(version) + "; lower the program again with this shoal");
  }
  const auto dims = call.operand.dimensions();
  if (dims.size() < 2) refuse(call, "expected an operand of at least 2 dimensions");
  Problem problem{.operation = call.operation,
                  .dtype = operand_dtype(call),
                  .rows = dims[dims.size() - 2],
                  .cols = dims.back()};
  for (std::size_t i = 0; i + 2 < dims.size(); ++i) problem.batch *= dims[i];
  for (const Flag& flag : flags) {
    if (call.attributes.contains(flag.name)) {
      problem.options.*flag.member = attribute<bool>(call, flag.name);
    }
  }
  return problem;
}

/// Sizes are checked because the targets can be called by hand, through `registrations()`.
void* result_data(const Call& call, std::size_t index, std::size_t bytes) {
  auto result = call.results.get<ffi::AnyBuffer>(index);
  if (!result.has_value() || (*result)->size_bytes() < bytes) {
    refuse(call, "expected result " + std::to_string(index) + " to hold " + std::to_string(bytes) +
                     " bytes");
  }
  return (*result)->untyped_data();
}

/// `allocate(bytes)` gives the workspace.
template <class Allocate>
void solve(const Call& call, const Problem& problem, Allocate allocate) {
  const Plan chosen = plan(problem, call.device);
  const auto batch = static_cast<std::size_t>(problem.batch);
  const std::vector<OperandShape> shapes = output_shapes(problem);
  const Input input = Input::row_major(call.operand.untyped_data(), problem.rows, problem.cols);
  const std::vector<Output> outputs = row_major_outputs(shapes, [&](std::size_t i) {
    const auto elements = static_cast<std::size_t>(shapes[i].rows * shapes[i].cols);
    return result_data(call, i, batch * elements * size_of(shapes[i].dtype));
  });
  void* info = result_data(call, shapes.size(), batch * sizeof(std::int32_t));
  const std::size_t bytes = chosen.workspace_bytes;
  run(chosen, {.inputs = {&input, 1}, .outputs = outputs, .info = static_cast<std::int32_t*>(info)},
      {.data = bytes > 0 ? allocate(bytes) : nullptr, .bytes = bytes}, call.stream);
}

/// No exception may unwind into XLA.
template <class Body>
ffi::Error reporting_errors(Body body) {
  try {
    body();
    return ffi::Error::Success();
  } catch (const Error& error) {
    const bool misuse = error.status() == Status::invalid_argument;
    return {misuse ? ffi::ErrorCode::kInvalidArgument : ffi::ErrorCode::kFailedPrecondition,
            error.what()};
  } catch (const std::exception& error) {
    return ffi::Error::Internal(error.what());
  }
}

ffi::Error solve_native(const Call& call) {
  return reporting_errors([&] {
    Problem problem = read_problem(call);
    problem.backend = Backend::native;
    solve(call, problem, [&](std::size_t bytes) {
      return result_data(call, output_shapes(problem).size() + 1, bytes);
    });
  });
}

template <class Allocate>
ffi::Error solve_in_scratch(const Call& call, Allocate allocate) {
  return reporting_errors([&] {
    Problem problem = read_problem(call);
    problem.backend = parse(backends, attribute<std::string_view>(call, "backend"));
    solve(call, problem, allocate);
  });
}

auto cpu_signature() { return ffi::Ffi::Bind().Arg<ffi::AnyBuffer>().RemainingRets().Attrs(); }

auto gpu_signature() {
  return cpu_signature().Ctx<ffi::DeviceOrdinal>().Ctx<ffi::PlatformStream<Stream>>();
}

using Handler = std::unique_ptr<ffi::Ffi>;

Handler cpu_native(Operation op) {
  return cpu_signature().To([op](auto... parts) { return solve_native({op, parts...}); });
}

/// XLA has no scratch allocator on the CPU, where the heap serves.
Handler cpu_scratch(Operation op) {
  return cpu_signature().To([op](auto... parts) {
    std::optional<DeviceBuffer> scratch;
    return solve_in_scratch(
        {op, parts...}, [&](std::size_t bytes) { return scratch.emplace(Device{}, bytes).data(); });
  });
}

Handler gpu_native(Operation op) {
  return gpu_signature().To(
      [op](ffi::AnyBuffer operand, ffi::RemainingRets results, ffi::Dictionary attributes,
           std::int32_t ordinal, Stream stream) {
        return solve_native({op, operand, results, attributes, own_device(ordinal), stream});
      },
      {ffi::Traits::kCmdBufferCompatible});
}

Handler gpu_scratch(Operation op) {
  return gpu_signature().Ctx<ffi::ScratchAllocator>().To(
      [op](ffi::AnyBuffer operand, ffi::RemainingRets results, ffi::Dictionary attributes,
           std::int32_t ordinal, Stream stream, ffi::ScratchAllocator scratch) {
        const auto allocate = [&](std::size_t bytes) {
          if (const auto data = scratch.Allocate(bytes, workspace_alignment)) return *data;
          throw Error(Status::device_failure, std::string(name(op)) + ": XLA has no room for " +
                                                  std::to_string(bytes) + " bytes of workspace");
        };
        return solve_in_scratch({op, operand, results, attributes, own_device(ordinal), stream},
                                allocate);
      });
}

template <Handler (*Bind)(Operation), Operation Op>
XLA_FFI_Error* entry_point(XLA_FFI_CallFrame* frame) {
  // Never freed: XLA's threads may outlive static destructors.
  static const ffi::Ffi* const handler = Bind(Op).release();
  return handler->Call(frame);
}

template <Operation Op>
void add_targets(std::vector<XlaTarget>& targets) {
  const bool on_gpu = gpu_platform().has_value();
  const std::string stem = "shoal_" + std::string(name(Op));
  auto* native = on_gpu ? entry_point<gpu_native, Op> : entry_point<cpu_native, Op>;
  auto* scratch = on_gpu ? entry_point<gpu_scratch, Op> : entry_point<cpu_scratch, Op>;
  targets.push_back({.name = stem, .handler = reinterpret_cast<void*>(native)});
  targets.push_back({.name = stem + "_scratch", .handler = reinterpret_cast<void*>(scratch)});
}

}  // namespace

std::vector<XlaTarget> xla_targets() {
  std::vector<XlaTarget> targets;
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (add_targets<operations[Index]>(targets), ...);
  }(std::make_index_sequence<operations.size()>());
  return targets;
}

}  // namespace shoal::bindings
