// shoal's C++ API for the Python package, which alone calls it. Memory crosses as addresses:
// exporting an array through DLPack costs more than a small kernel, and may wait on its stream.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "api/from_arrays.hpp"
#include "external/gpu_environment.hpp"
#include "gil.hpp"
#include "group/group.hpp"
#include "own_platform.hpp"
#include "scipy_lapack.hpp"
#include "shoal/libraries.hpp"
#include "shoal/memory.hpp"
#include "shoal/routes.hpp"
#include "shoal/shoal.hpp"
#include "shoal/threads.hpp"
#include "xla.hpp"

namespace shoal::bindings {
namespace {

namespace nb = nanobind;

using Address = std::uintptr_t;
using WithoutGil = nb::call_guard<GilReleased>;

void* pointer(Address address) { return std::bit_cast<void*>(address); }

std::vector<void*> pointers(const std::vector<Address>& addresses) {
  std::vector<void*> found(addresses.size());
  std::ranges::transform(addresses, found.begin(), pointer);
  return found;
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const bool misuse = error.status() == Status::invalid_argument;
    PyErr_SetString(misuse ? PyExc_ValueError : PyExc_RuntimeError, error.what());
  }
}

struct Parameters {
  const nb::dict& given;

  template <class T>
  bool operator()(std::string_view name, T& value) const {
    const nb::str key(name.data(), name.size());
    if (!given.contains(key)) return false;
    value = nb::cast<T>(given[key]);
    return true;
  }
};

Problem make_problem(std::string_view operation, const nb::dict& options, std::string_view dtype,
                     std::int64_t batch, const std::vector<Dimensions>& core_dims,
                     std::string_view backend) {
  Problem problem{.operation = operation_named(operation),
                  .dtype = named(dtypes, dtype),
                  .batch = batch,
                  .backend = named(backends, backend)};
  read_parameters(problem, Parameters{options});
  read_sizes(problem, core_dims, Parameters{options});
  return problem;
}

/// What a spec says of an operation, whatever the options.
nb::dict describe_operation(std::string_view operation) {
  const OperationSpec& spec = spec_of(operation_named(operation));
  nb::dict facts;
  facts["is_sparse"] = spec.domain == Domain::sparse;
  facts["has_info"] = spec.has_info;
  facts["is_native_only"] = spec.routing == Routing::native_only;
  facts["has_index_dtype"] = spec.takes("index_dtype");
  return facts;
}

/// Unless the options name the dtype of the values, it is `dtype`.
Signature signature_under(std::string_view operation, const nb::dict& options,
                          Dtype dtype = Dtype::float64) {
  Problem problem{.operation = operation_named(operation), .dtype = dtype};
  read_parameters(problem, Parameters{options});
  return unsized_signature(problem);
}

/// (name, rank, dtype, whether it holds right-hand sides, whether it is real in a complex problem)
/// of each input.
nb::list describe_inputs(std::string_view operation, const nb::dict& options) {
  nb::list inputs;
  const Signature signature = signature_under(operation, options);
  const Signature complex = signature_under(operation, options, Dtype::complex128);
  for (std::size_t k = 0; k < signature.inputs.size(); ++k) {
    const Operand& input = signature.inputs[k];
    inputs.append(nb::make_tuple(input.name, input.rank, name(input.dtype),
                                 input.role == Role::right_hand_sides,
                                 complex.inputs[k].dtype == Dtype::float64));
  }
  return inputs;
}

std::int64_t count_intermediates(std::string_view operation, const nb::dict& options) {
  return std::ranges::count(signature_under(operation, options).outputs, Role::intermediate,
                            &Operand::role);
}

/// (shape, dtype) of each output, without the batch dimensions.
nb::list describe_outputs(const Problem& problem) {
  nb::list outputs;
  for (const OperandShape& output : output_shapes(problem)) {
    outputs.append(nb::make_tuple(dimensions_of(output), name(output.dtype)));
  }
  return outputs;
}

using Strides = std::tuple<std::int64_t, std::int64_t, std::int64_t>;

/// A plan with its operands' strides, so that a call has only addresses to pass.
class Launcher {
 public:
  Launcher(Plan plan, std::vector<Strides> inputs, std::vector<Strides> outputs, bool with_info)
      : plan_(std::move(plan)),
        inputs_(std::move(inputs)),
        outputs_(std::move(outputs)),
        with_info_(with_info) {}

  /// The addresses of the inputs and outputs, then of `info` and the workspace if there are any.
  /// `threads` is the framework's limit on a CPU, or 0.
  void launch(const std::vector<Address>& addresses, Address stream, int threads) const {
    const ThreadLimit limit(threads);
    std::size_t taken = 0;
    const auto next = [&] { return pointer(addresses.at(taken++)); };
    const auto inputs = locate<Input>(inputs_, next);
    const auto outputs = locate<Output>(outputs_, next);
    auto* info = static_cast<std::int32_t*>(with_info_ ? next() : nullptr);
    const std::size_t bytes = plan_.workspace_bytes;
    run(plan_, {.inputs = inputs, .outputs = outputs, .info = info},
        {.data = bytes > 0 ? next() : nullptr, .bytes = bytes}, pointer(stream));
  }

 private:
  template <class Located, class Next>
  static std::vector<Located> locate(const std::vector<Strides>& strides, const Next& next) {
    std::vector<Located> operands;
    operands.reserve(strides.size());
    for (const auto& [batch, row, col] : strides) operands.push_back({next(), batch, row, col});
    return operands;
  }

  Plan plan_;
  std::vector<Strides> inputs_;
  std::vector<Strides> outputs_;
  bool with_info_;
};

/// The address of an array's first element. NumPy's own ways to ask cost more than a 2x2 eig.
Address host_address(nb::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  const auto address = std::bit_cast<Address>(view.buf);
  PyBuffer_Release(&view);
  return address;
}

void bind_planning(nb::module_& module) {
  module.def("operations", [] {
    std::vector<std::string_view> names;
    names.reserve(all_operations().size());
    for (const Operation operation : all_operations()) names.push_back(name(operation));
    return names;
  });
  module.def("inputs", &describe_inputs);
  module.def("intermediates", &count_intermediates);
  module.def("describe", &describe_operation);
  module.def("input_alignment",
             [](std::string_view dtype) { return input_alignment(named(dtypes, dtype)); });
  // Read at every call, and os.environ takes a microsecond to say that a name is not set.
  module.def("default_backend", [] {
    const char* backend = std::getenv("SHOAL_BACKEND");
    return backend == nullptr ? "" : backend;
  });
  nb::class_<Problem>(module, "Problem")
      .def(nb::new_(&make_problem))
      .def("outputs", &describe_outputs)
      .def("native_workspace_per_matrix", &native_workspace_per_matrix)
      .def("preferred_route",
           [](const Problem& problem, std::string_view platform) {
             return name(preferred_route(problem, named(platforms, platform)));
           })
      .def(
          "plan",
          [](const Problem& problem, int ordinal) { return plan(problem, own_device(ordinal)); },
          WithoutGil());
  nb::class_<Plan>(module, "Plan")
      .def_prop_ro("route", [](const Plan& plan) { return name(plan.route); })
      .def_ro("kernel", &Plan::kernel)
      .def_ro("workspace_bytes", &Plan::workspace_bytes)
      .def_ro("capturable", &Plan::capturable);
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<Plan, std::vector<Strides>, std::vector<Strides>, bool>())
      .def("launch", &Launcher::launch, WithoutGil());
}

void bind_groups(nb::module_& module) {
  using group::Group;
  using group::Member;
  nb::class_<Member>(module, "Member")
      .def(nb::new_([](const Problem& problem, const std::vector<Strides>& inputs, bool with_info) {
        std::vector<Input> strides;
        strides.reserve(inputs.size());
        for (const auto& [batch, row, col] : inputs) strides.push_back({nullptr, batch, row, col});
        return Member(problem, std::move(strides), with_info);
      }));
  nb::class_<Group>(module, "Group")
      .def(
          "__init__",
          [](Group* made, const std::vector<const Member*>& members, int ordinal) {
            new (made) Group(members, own_device(ordinal));
          },
          nb::keep_alive<1, 2>(), WithoutGil())
      .def_prop_ro("workspace_bytes", &Group::workspace_bytes)
      .def("__len__", [](const Group& group) { return group.batches().size(); })
      .def(
          "launch",
          [](const Group& group, const std::vector<Address>& inputs,
             const std::vector<Address>& outputs, Address workspace, Address stream, int threads) {
            const ThreadLimit limit(threads);
            group.run({pointers(inputs), pointers(outputs)},
                      {.data = pointer(workspace), .bytes = group.workspace_bytes()},
                      pointer(stream));
          },
          WithoutGil());
}

void bind_memory(nb::module_& module) {
  module.def("host_address", &host_address);
  nb::class_<DeviceBuffer>(module, "DeviceBuffer")
      .def(nb::new_(
          [](int ordinal, std::size_t bytes) { return DeviceBuffer(own_device(ordinal), bytes); }))
      .def_prop_ro("address",
                   [](DeviceBuffer& buffer) { return std::bit_cast<Address>(buffer.data()); })
      .def(
          "upload", [](DeviceBuffer& buffer, Address host) { buffer.upload(pointer(host)); },
          WithoutGil())
      .def(
          "download", [](DeviceBuffer& buffer, Address host) { buffer.download(pointer(host)); },
          WithoutGil());
  module.def("synchronize", [](int ordinal) { synchronize(own_device(ordinal)); }, WithoutGil());
}

void bind_system(nb::module_& module) {
  module.def("device_count", [] { return device_count(own_platform()); }, WithoutGil());
  module.def("device_properties", [](int ordinal) {
    const DeviceProperties properties = device_properties(own_device(ordinal));
    return std::tuple(properties.name, properties.memory_bytes, properties.processors);
  });
  module.def(
      "library_status",
      [] {
        std::vector<std::tuple<std::string, bool, std::string>> rows;
        for (const LibraryStatus& library : library_status()) {
          rows.emplace_back(library.name, library.found, library.detail);
        }
        return rows;
      },
      WithoutGil());
  module.def(
      "require_kernels", [](int ordinal) { require_kernels(own_device(ordinal)); }, WithoutGil());
  module.def("is_capturing", [](int ordinal, Address stream) {
    return is_capturing(own_device(ordinal), pointer(stream));
  });
  module.def("precision_is_lowered", [](std::string_view dtype) {
    return external::precision_is_lowered(named(dtypes, dtype));
  });
  module.def("provide_gpu_folders", &provide_gpu_folders);
  module.def("cpu_threads", &cpu_threads);
  module.def("set_cpu_threads", &set_cpu_threads, WithoutGil());
}

void bind_xla(nb::module_& module) {
  module.attr("xla_target_version") = xla_target_version;
  module.def("xla_targets", [] {
    nb::dict capsules;
    for (const XlaTarget& target : xla_targets()) {
      capsules[target.name.c_str()] = nb::capsule(target.handler);
    }
    return capsules;
  });
  module.def("untyped_threefry", [] { return nb::capsule(untyped_threefry()); });
}

}  // namespace
}  // namespace shoal::bindings

// NB_MODULE pastes its argument, so the name has to be expanded first.
#define SHOAL_DEFINE_MODULE(name, variable) NB_MODULE(name, variable)

SHOAL_DEFINE_MODULE(SHOAL_MODULE, module) {
  using namespace shoal::bindings;
  // Cached plans live until the process ends.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(translate_error);
  shoal::provide_lapack("scipy.linalg.cython_lapack", scipy_routine);
  bind_planning(module);
  bind_groups(module);
  bind_memory(module);
  bind_system(module);
  bind_xla(module);
}
