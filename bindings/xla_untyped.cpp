// threefry2x32 as an untyped custom call. Its descriptor is the number of hashes, as an int64. If
// that is -1, the number is in a fifth operand.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string>

#include "api/from_arrays.hpp"
#include "own_platform.hpp"
#include "shoal/shoal.hpp"
#include "xla.hpp"
#include "xla_status.hpp"

namespace shoal::bindings {
namespace {

constexpr int words = 4;
constexpr std::int64_t counted_by_operand = -1;

/// `results(operands)` gives the two results' addresses, given the number of operands.
template <class Results>
void hash(const void* const* operands, const Results& results, std::string_view descriptor,
          Stream stream, const UntypedStatus& status) {
  try {
    std::int64_t count = 0;
    if (descriptor.size() != sizeof(count)) {
      refuse(Operation::threefry2x32,
             "expected a descriptor of 8 bytes, got " + std::to_string(descriptor.size()));
    }
    std::memcpy(&count, descriptor.data(), sizeof(count));
    const Device device = current_device(own_platform());
    void* const* hashes = results(count == counted_by_operand ? words + 1 : words);
    if (count == counted_by_operand) {
      download(device, &count, operands[words], sizeof(count), stream);
    }
    if (count < 0) {
      refuse(Operation::threefry2x32,
             "expected a count that is not negative, got " + std::to_string(count));
    }
    std::array<Input, words> inputs;
    for (int k = 0; k < words; ++k) inputs[k] = Input::row_major(operands[k], 1, 1);
    const std::array outputs{Output::row_major(hashes[0], 1, 1),
                             Output::row_major(hashes[1], 1, 1)};
    const Problem problem{Operation::threefry2x32, Dtype::uint32, count};
    run(plan(problem, device), {inputs, outputs}, {}, stream);
  } catch (const std::exception& error) {
    status.fail(error.what());
  }
}

void on_gpu(Stream stream, void** buffers, const char* descriptor, std::size_t bytes,
            void* status) {
  hash(buffers, [&](int operands) { return buffers + operands; }, {descriptor, bytes}, stream,
       {status, __builtin_return_address(0)});
}

void on_cpu(void** results, const void** operands, const char* descriptor, std::size_t bytes,
            void* status) {
  hash(operands, [&](int) { return results; }, {descriptor, bytes}, nullptr,
       {status, __builtin_return_address(0)});
}

}  // namespace

void* untyped_threefry() {
  return gpu_platform() ? reinterpret_cast<void*>(on_gpu) : reinterpret_cast<void*>(on_cpu);
}

}  // namespace shoal::bindings
