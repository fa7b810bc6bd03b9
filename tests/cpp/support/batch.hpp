// Runs a plan on host matrices, through device memory that shows stray reads and writes.
#pragma once

#include <cstdint>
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
};

/// A batch of matrices on a device.
class DeviceBatch {
 public:
  DeviceBatch(Device device, const OperandShape& shape, std::int64_t count, Order order,
              const Placement& placement);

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
  std::int64_t origin_ = 0;  ///< the place of the first entry in the buffer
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

  void write(const std::vector<Matrix>& inputs);
  void enqueue(Stream stream = nullptr) const;
  /// Also expects the input to be as it was written.
  [[nodiscard]] std::vector<Result> read() const;

 private:
  Plan plan_;
  std::vector<Matrix> written_;
  DeviceBatch input_;
  std::vector<DeviceBatch> outputs_;
  DeviceBuffer info_;
  DeviceBuffer workspace_;
};

std::vector<Result> run_on(const Plan& plan, const std::vector<Matrix>& inputs,
                           const Placement& placement = {});

bool same_bits(const Result& a, const Result& b);

}  // namespace shoal::test
