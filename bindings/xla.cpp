#include "xla.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/from_arrays.hpp"
#include "group/group.hpp"
#include "own_platform.hpp"
#include "shoal/memory.hpp"
#include "shoal/shoal.hpp"
#include "xla/ffi/api/ffi.h"

namespace shoal::bindings {
namespace {

namespace ffi = xla::ffi;

/// One execution of a target.
struct Call {
  Operation operation;
  ffi::RemainingArgs operands;
  ffi::RemainingRets results;
  ffi::Dictionary attributes;
  Device device = {};
  Stream stream = nullptr;
  /// In a group: the operands of the members before this one, and of all the others.
  std::size_t operands_before = 0;
  std::size_t other_operands = 0;
};

template <class T>
T attribute(const Call& call, std::string_view key) {
  ffi::ErrorOr<T> value = call.attributes.get<T>(key);
  if (!value.has_value()) {
    refuse(call.operation, "attribute '" + std::string(key) + "': " + value.error().message());
  }
  return *value;
}

struct Parameters {
  const Call& call;

  template <class T>
  bool operator()(std::string_view name, T& value) const {
    if (!call.attributes.contains(name)) return false;
    value = attribute<T>(call, name);
    return true;
  }
};

ffi::AnyBuffer operand_at(const Call& call, std::size_t index) {
  auto operand = call.operands.get<ffi::AnyBuffer>(call.operands_before + index);
  if (!operand.has_value()) refuse(call.operation, operand.error().message());
  return *operand;
}

Dtype dtype_of(const Call& call, const ffi::AnyBuffer& operand) {
  constexpr std::pair<ffi::DataType, Dtype> types[] = {{ffi::F32, Dtype::float32},
                                                       {ffi::F64, Dtype::float64},
                                                       {ffi::C64, Dtype::complex64},
                                                       {ffi::C128, Dtype::complex128},
                                                       {ffi::S32, Dtype::int32},
                                                       {ffi::S64, Dtype::int64},
                                                       {ffi::U8, Dtype::uint8},
                                                       {ffi::U16, Dtype::uint16},
                                                       {ffi::U32, Dtype::uint32},
                                                       {ffi::U64, Dtype::uint64},
                                                       {ffi::F16, Dtype::float16},
                                                       {ffi::BF16, Dtype::bfloat16},
                                                       {ffi::F8E4M3FN, Dtype::float8_e4m3fn},
                                                       {ffi::F8E5M2, Dtype::float8_e5m2}};
  for (const auto& [type, dtype] : types) {
    if (type == operand.element_type()) return dtype;
  }
  refuse(call.operation, "expected operands of a dtype that shoal has");
}

/// The batch is read from the operands, never from an attribute: sharding shrinks it.
void read_operands(const Call& call, Problem& problem) {
  const std::vector<Operand> kinds = unsized_signature(problem).inputs;
  if (call.operands.size() != call.other_operands + kinds.size()) {
    refuse(call.operation, "expected " + std::to_string(kinds.size()) + " operands, got " +
                               std::to_string(call.operands.size()));
  }
  Dimensions batch;
  std::vector<Dimensions> core_dims;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const auto expect = [&](bool holds, std::string_view what) {
      if (!holds)
        refuse(call.operation, "expected " + std::string(kinds[i].name) + " " + std::string(what));
    };
    const ffi::AnyBuffer operand = operand_at(call, i);
    const auto dims = operand.dimensions();
    expect(dtype_of(call, operand) == kinds[i].dtype, "of " + std::string(name(kinds[i].dtype)));
    expect(std::cmp_greater_equal(dims.size(), kinds[i].rank), "to have more dimensions");
    const auto* const split = dims.end() - kinds[i].rank;
    if (batch.empty()) batch.assign(dims.begin(), split);
    expect(split == dims.begin() || std::equal(dims.begin(), split, batch.begin(), batch.end()),
           "to have the other operands' batch dimensions, or none");
    core_dims.emplace_back(split, dims.end());
  }
  problem.batch = std::reduce(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies{});
  read_sizes(problem, core_dims, Parameters{call});
}

Problem read_problem(const Call& call) {
  const auto version = attribute<std::int32_t>(call, "version");
  if (version < 1 || version > xla_target_version) {
    refuse(call.operation,
           "expected a call of a version up to " + std::to_string(xla_target_version) + ", got " +
               std::to_string(version) + "; upgrade shoal, or lower the program again");
  }
  Problem problem{.operation = call.operation, .dtype = dtype_of(call, operand_at(call, 0))};
  read_parameters(problem, Parameters{call});
  read_operands(call, problem);
  return problem;
}

std::vector<Input> locate_inputs(const Call& call, const Problem& problem) {
  std::vector<Input> inputs;
  for (const OperandShape& shape : input_shapes(problem)) {
    const ffi::AnyBuffer operand = operand_at(call, inputs.size());
    inputs.push_back(Input::row_major(operand.untyped_data(), shape.rows, shape.cols));
    if (std::cmp_equal(operand.dimensions().size(), shape.rank)) inputs.back().batch_stride = 0;
  }
  return inputs;
}

/// Sizes are checked because the targets can be called by hand, through `registrations()`.
void* result_data(const Call& call, std::size_t index, std::size_t bytes) {
  auto result = call.results.get<ffi::AnyBuffer>(index);
  if (!result.has_value() || (*result)->size_bytes() < bytes) {
    refuse(call.operation, "expected result " + std::to_string(index) + " to hold " +
                               std::to_string(bytes) + " bytes");
  }
  return (*result)->untyped_data();
}

/// Lowering has no GPU to ask, so a preferred route that is unavailable falls back to "auto" here.
Plan plan_named_route(const Call& call) {
  Problem problem = read_problem(call);
  problem.backend = named(backends, attribute<std::string_view>(call, "backend"));
  try {
    return plan(problem, call.device);
  } catch (const Error& error) {
    const bool gives_way =
        call.attributes.contains("fallback") && attribute<bool>(call, "fallback");
    if (!gives_way || error.status() != Status::unavailable) throw;
  }
  problem.backend = Backend::automatic;
  return plan(problem, call.device);
}

/// `allocate(bytes)` gives the workspace.
template <class Allocate>
void solve(const Call& call, const Plan& chosen, Allocate allocate) {
  const Problem& problem = chosen.problem;
  const auto batch = static_cast<std::size_t>(problem.batch);
  const std::vector<Input> inputs = locate_inputs(call, problem);
  std::vector<Output> outputs;
  for (const OperandShape& shape : output_shapes(problem)) {
    const auto elements = static_cast<std::size_t>(shape.rows * shape.cols);
    void* data = result_data(call, outputs.size(), batch * elements * size_of(shape.dtype));
    outputs.push_back(Output::row_major(data, shape.rows, shape.cols));
  }
  void* info = has_info(problem.operation)
                   ? result_data(call, outputs.size(), batch * sizeof(std::int32_t))
                   : nullptr;
  const std::size_t bytes = chosen.workspace_bytes;
  run(chosen, {.inputs = inputs, .outputs = outputs, .info = static_cast<std::int32_t*>(info)},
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

/// An exported program has the workspace that its release wanted. If today's kernels want more,
/// they get it from `allocate`.
template <class Allocate>
ffi::Error solve_native(const Call& call, Allocate allocate) {
  return reporting_errors([&] {
    Problem problem = read_problem(call);
    problem.backend = Backend::native;
    solve(call, plan(problem, call.device), [&](std::size_t bytes) -> void* {
      const std::size_t before = output_shapes(problem).size() + (has_info(call.operation) ? 1 : 0);
      auto given = call.results.get<ffi::AnyBuffer>(before);
      const bool suffices = given.has_value() && (*given)->size_bytes() >= bytes;
      return suffices ? (*given)->untyped_data() : allocate(bytes);
    });
  });
}

template <class Allocate>
ffi::Error solve_in_scratch(const Call& call, Allocate allocate) {
  return reporting_errors([&] { solve(call, plan_named_route(call), allocate); });
}

/// The operands and results are those of each member in turn. `allocate` gives the workspace.
template <class Allocate>
ffi::Error solve_group(Call call, Allocate allocate) {
  return reporting_errors([&] {
    const auto operation = call.attributes.get<std::string_view>("operation");
    call.operation = operation_named(operation.has_value() ? *operation : "");
    Problem options{.operation = call.operation};
    read_parameters(options, Parameters{call});
    const std::size_t each = unsized_signature(options).inputs.size();
    const std::size_t count = call.operands.size() / each;
    const Backend backend = named(backends, attribute<std::string_view>(call, "backend"));

    std::vector<group::Member> members;
    std::vector<void*> inputs;
    std::vector<void*> outputs;
    for (std::size_t k = 0; k < count; ++k) {
      call.operands_before = k * each;
      call.other_operands = (count - 1) * each;
      Problem problem = read_problem(call);
      problem.backend = backend;
      const group::Member& member =
          members.emplace_back(problem, locate_inputs(call, problem), has_info(call.operation));
      for (std::size_t i = 0; i < each; ++i) inputs.push_back(operand_at(call, i).untyped_data());
      for (const OperandShape& shape : member.outputs) {
        const std::size_t entries = problem.batch * shape.rows * shape.cols;
        outputs.push_back(result_data(call, outputs.size(), entries * size_of(shape.dtype)));
      }
    }
    std::vector<const group::Member*> listed(count);
    std::iota(listed.begin(), listed.end(), members.data());
    const group::Group all(listed, call.device);
    const std::size_t bytes = all.workspace_bytes();
    all.run({inputs, outputs}, {.data = bytes > 0 ? allocate(bytes) : nullptr, .bytes = bytes},
            call.stream);
  });
}

enum class Kind : std::uint8_t { native, scratch, group };

template <Kind Which, class Allocate>
ffi::Error solve_as(const Call& call, Allocate allocate) {
  if (Which == Kind::group) return solve_group(call, allocate);
  return Which == Kind::native ? solve_native(call, allocate) : solve_in_scratch(call, allocate);
}

auto cpu_signature() { return ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attrs(); }

auto gpu_signature() {
  return cpu_signature()
      .Ctx<ffi::DeviceOrdinal>()
      .Ctx<ffi::PlatformStream<Stream>>()
      .Ctx<ffi::ScratchAllocator>();
}

using Handler = std::unique_ptr<ffi::Ffi>;

/// XLA has no scratch allocator on the CPU, where the heap serves.
template <Kind Which>
Handler on_cpu(Operation op) {
  return cpu_signature().To([op](auto... parts) {
    std::optional<DeviceBuffer> scratch;
    const auto allocate = [&](std::size_t bytes) {
      return scratch.emplace(Device{}, bytes).data();
    };
    const Call call{op, parts...};
    return solve_as<Which>(call, allocate);
  });
}

template <Kind Which>
Handler on_gpu(Operation op) {
  const auto handle = [op](ffi::RemainingArgs operands, ffi::RemainingRets results,
                           ffi::Dictionary attributes, std::int32_t ordinal, Stream stream,
                           ffi::ScratchAllocator scratch) {
    const Call call{op, operands, results, attributes, own_device(ordinal), stream};
    const auto allocate = [&](std::size_t bytes) {
      // XLA takes its scratch memory back when this call ends, long before a graph is replayed.
      if (is_capturing(call.device, stream)) return allocate_for_graph(call.device, bytes, stream);
      if (const auto data = scratch.Allocate(bytes, workspace_alignment)) return *data;
      throw Error(Status::device_failure, std::string(Which == Kind::group ? "grouped" : name(op)) +
                                              ": XLA has no room for " + std::to_string(bytes) +
                                              " bytes of workspace");
    };
    return solve_as<Which>(call, allocate);
  };
  if (Which != Kind::native) return gpu_signature().To(handle);
  return gpu_signature().To(handle, {ffi::Traits::kCmdBufferCompatible});
}

template <Kind Which>
[[gnu::noinline]] const ffi::Ffi* make_handler(std::size_t place) {
  const Operation operation = all_operations()[place];
  return (gpu_platform() ? on_gpu<Which>(operation) : on_cpu<Which>(operation)).release();
}

/// XLA takes a bare function for each target, so there is one for each place in `all_operations`.
template <Kind Which, std::size_t Place>
XLA_FFI_Error* entry_point(XLA_FFI_CallFrame* frame) {
  // Never freed: XLA's threads may outlive static destructors.
  static const ffi::Ffi* const handler = make_handler<Which>(Place);
  return handler->Call(frame);
}

template <Kind Which>
void* entry_point_at(std::size_t place) {
  constexpr std::size_t most_operations = 128;
  constexpr auto all = []<std::size_t... Place>(std::index_sequence<Place...>) {
    return std::array{&entry_point<Which, Place>...};
  }(std::make_index_sequence<most_operations>());
  return reinterpret_cast<void*>(all.at(place));
}

}  // namespace

std::vector<XlaTarget> xla_targets() {
  std::vector<XlaTarget> targets;
  for (std::size_t place = 0; place < all_operations().size(); ++place) {
    const OperationSpec& spec = spec_of(all_operations()[place]);
    const std::string stem = "shoal_" + std::string(spec.name);
    targets.push_back({.name = stem, .handler = entry_point_at<Kind::native>(place)});
    if (spec.routing == Routing::native_only) continue;
    targets.push_back({.name = stem + "_scratch", .handler = entry_point_at<Kind::scratch>(place)});
  }
  targets.push_back(
      {.name = "shoal_grouped", .handler = reinterpret_cast<void*>(&entry_point<Kind::group, 0>)});
  return targets;
}

}  // namespace shoal::bindings
