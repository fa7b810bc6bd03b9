// Runs a plan on host matrices, through device memory that shows stray reads and writes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shoal/shoal.hpp"
#include "support/matrix.hpp"

namespace shoal::test {

enum class Order : std::uint8_t {
  rows,
  columns,
  backwards,  ///< by rows with every stride negative, which only an input may be
};

struct Placement {
  Order input = Order::rows;
  Order output = Order::rows;
  int padding = 0;            ///< unused entries after each row or column
  unsigned char fill = 0xff;  ///< what outputs and workspace hold at first: NaN by default
  std::optional<Order> later_inputs = std::nullopt;  ///< where they differ from the first
  bool barely_aligned = false;  ///< an input to its real type only, an output to its element
  unsigned broadcast = 0;       ///< bit k: input k is the first case's, with a batch stride of 0
  bool in_place = false;        ///< the last input is the memory of the first output
};

/// One matrix's inputs, in the order of `input_shapes`. An integer is a Number's real part.
struct Case {
  std::string name;
  std::vector<Matrix> inputs;
};

/// How an unsigned output is read: the high word of a uint64 is the imaginary part.
inline Number from_bits(std::uint64_t bits) {
  return {static_cast<double>(bits & 0xffffffffU), static_cast<double>(bits >> 32U)};
}

/// A batch of matrices on a device.
class DeviceBatch {
 public:
  /// The entries start `offset` bytes into their buffer.
  DeviceBatch(Device device, const OperandShape& shape, std::int64_t count, Order order,
              const Placement& placement, std::size_t offset = 0);

  void write(const std::vector<Matrix>& matrices);
  /// Also expects the padding to be as it was.
  [[nodiscard]] std::vector<Matrix> read() const;
  [[nodiscard]] Output view() const { return view_; }

 private:
  template <class Visit>
  void for_each_entry(std::vector<unsigned char>& bytes, const Visit& visit) const;

  OperandShape shape_;
  std::int64_t count_;
  unsigned char fill_;
  Output view_;
  DeviceBuffer buffer_;
  std::int64_t origin_ = 0;  ///< the bytes before the first entry
};

/// One matrix's outputs, in the order of `output_shapes`.
struct Result {
  std::vector<Matrix> outputs;
  std::int32_t info = 0;
};

/// All the buffers of a plan.
class Call {
 public:
  explicit Call(Plan plan, const Placement& placement = {});

  void write(const std::vector<Case>& cases);
  void enqueue(Stream stream = nullptr) const;
  /// Also expects the inputs to be as they were written.
  [[nodiscard]] std::vector<Result> read() const;

 private:
  Plan plan_;
  Placement placement_;
  std::vector<std::vector<Matrix>> written_;
  std::vector<DeviceBatch> inputs_;  ///< all but one that is in place
  std::vector<DeviceBatch> outputs_;
  DeviceBuffer info_;
  DeviceBuffer workspace_;
};

std::vector<Result> run_cases(const Plan& plan, const std::vector<Case>& cases,
                              const Placement& placement = {});

/// For an operation with one input.
std::vector<Result> run_on(const Plan& plan, const std::vector<Matrix>& inputs,
                           const Placement& placement = {});

bool same_bits(const Result& a, const Result& b);

}  // namespace shoal::test
