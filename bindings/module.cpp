// shoal's C++ API for the Python package, which alone calls it. Memory crosses as addresses:
// exporting an array through DLPack costs more than a small kernel, and may wait on its stream.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "shoal/libraries.hpp"
#include "shoal/memory.hpp"
#include "shoal/shoal.hpp"
#include "shoal/threads.hpp"
#include "vocabulary.hpp"
#include "xla.hpp"

namespace shoal::bindings {
namespace {

namespace nb = nanobind;

using Address = std::uintptr_t;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void* pointer(Address address) { return std::bit_cast<void*>(address); }

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const bool misuse = error.status() == Status::invalid_argument;
    PyErr_SetString(misuse ? PyExc_ValueError : PyExc_RuntimeError, error.what());
  }
}

/// Runs at LAPACK's first use, so SciPy is imported only by those who need it. Whatever may lead
/// here must have released the GIL, or it could wait for a thread that waits for the GIL.
void* scipy_routine(const char* routine) {
  const nb::gil_scoped_acquire gil;
  try {
    const nb::object table =
        nb::module_::import_("scipy.linalg.cython_lapack").attr("__pyx_capi__");
    return nb::cast<nb::capsule>(table[routine]).data();
  } catch (const nb::python_error&) {
    return nullptr;
  }
}

Problem make_problem(std::string_view operation, const nb::dict& options, std::string_view dtype,
                     std::int64_t batch, std::int64_t rows, std::int64_t cols,
                     std::string_view backend) {
  Problem problem{.operation = parse(operations, operation),
                  .dtype = parse(dtypes, dtype),
                  .batch = batch,
                  .rows = rows,
                  .cols = cols,
                  .backend = parse(backends, backend)};
  for (const Flag& flag : flags) {
    const nb::str key(flag.name.data(), flag.name.size());
    if (options.contains(key)) problem.options.*flag.member = nb::cast<bool>(options[key]);
  }
  return problem;
}

/// (shape, dtype) of one matrix's share of each output.
nb::list describe_outputs(const Problem& problem) {
  nb::list outputs;
  for (const OperandShape& output : output_shapes(problem)) {
    const nb::tuple shape =
        output.rank == 1 ? nb::make_tuple(output.rows) : nb::make_tuple(output.rows, output.cols);
    outputs.append(nb::make_tuple(shape, name(output.dtype)));
  }
  return outputs;
}

using Strides = std::tuple<std::int64_t, std::int64_t, std::int64_t>;

void run_on_addresses(const Plan& plan, Address operand, const Strides& strides,
                      const std::vector<Address>& results, Address info, Address workspace,
                      Address stream) {
  const Input input{.data = pointer(operand),
                    .batch_stride = std::get<0>(strides),
                    .row_stride = std::get<1>(strides),
                    .col_stride = std::get<2>(strides)};
  const std::vector<Output> outputs = row_major_outputs(
      output_shapes(plan.problem), [&](std::size_t i) { return pointer(results.at(i)); });
  run(plan,
      {.inputs = {&input, 1},
       .outputs = outputs,
       .info = static_cast<std::int32_t*>(pointer(info))},
      {.data = pointer(workspace), .bytes = plan.workspace_bytes}, pointer(stream));
}

/// The address of an array's first element. NumPy's own ways to ask cost more than a 2x2 eig.
Address host_address(nb::handle array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_STRIDES) != 0) throw nb::python_error();
  const auto address = std::bit_cast<Address>(view.buf);
  PyBuffer_Release(&view);
  return address;
}

void bind_planning(nb::module_& module) {
  nb::class_<Problem>(module, "Problem")
      .def(nb::new_(&make_problem))
      .def("outputs", &describe_outputs)
      .def("native_workspace_per_matrix", &native_workspace_per_matrix)
      .def(
          "plan",
          [](const Problem& problem, int ordinal) { return plan(problem, own_device(ordinal)); },
          WithoutGil());
  nb::class_<Plan>(module, "Plan")
      .def_prop_ro("route", [](const Plan& plan) { return name(plan.route); })
      .def_ro("kernel", &Plan::kernel)
      .def_ro("workspace_bytes", &Plan::workspace_bytes)
      .def_ro("capturable", &Plan::capturable)
      .def("run", &run_on_addresses, WithoutGil());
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
  bind_memory(module);
  bind_system(module);
  bind_xla(module);
}
