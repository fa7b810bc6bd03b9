#include "support/batch.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/dispatch.hpp"
#include "core/narrow.hpp"

namespace shoal::test {
namespace {

Output strides_for(const OperandShape& shape, Order order, int padding) {
  const bool by_rows = order != Order::columns;
  const std::int64_t line = (by_rows ? shape.cols : shape.rows) + padding;
  return {nullptr, line * (by_rows ? shape.rows : shape.cols), by_rows ? line : 1,
          by_rows ? 1 : line};
}

DeviceBuffer filled(Device device, std::size_t bytes, unsigned char fill) {
  DeviceBuffer buffer(device, bytes);
  buffer.upload(std::vector<unsigned char>(bytes, fill).data());
  return buffer;
}

template <class T>
T loaded(const unsigned char* place, std::size_t bytes = sizeof(T)) {
  T value{};
  std::memcpy(&value, place, std::min(bytes, sizeof(T)));
  return value;
}

Number decoded(Dtype dtype, const unsigned char* place) {
  if (dtype <= Dtype::complex128) {
    return with_scalar(
        dtype, [&]<class T>() { return Number(real(loaded<T>(place)), imag(loaded<T>(place))); });
  }
  if (dtype == Dtype::int32) return loaded<std::int32_t>(place);
  if (dtype == Dtype::int64) return static_cast<double>(loaded<std::int64_t>(place));
  const auto code = loaded<std::uint64_t>(place, size_of(dtype));
  return is_narrow(dtype) ? NarrowFormat(dtype).decode(code) : from_bits(code);
}

void encode(Dtype dtype, Number value, unsigned char* place) {
  const auto put = [&](auto entry) {
    std::memcpy(place, &entry, std::min(sizeof(entry), size_of(dtype)));
  };
  if (is_integer(dtype)) {
    put(static_cast<std::int64_t>(value.real()));
  } else if (is_narrow(dtype)) {
    put(NarrowFormat(dtype).encode(static_cast<float>(value.real())));
  } else if (is_single_precision(dtype)) {
    put(std::complex<float>(value));
  } else {
    put(value);
  }
}

bool broadcasts(const Placement& placement, std::size_t input) {
  return (placement.broadcast >> input & 1U) != 0;
}

}  // namespace

DeviceBatch::DeviceBatch(Device device, const OperandShape& shape, std::int64_t count, Order order,
                         const Placement& placement, std::size_t offset)
    : shape_(shape),
      count_(count),
      fill_(placement.fill),
      view_(strides_for(shape, order, placement.padding)),
      buffer_(filled(device, offset + count * view_.batch_stride * size_of(shape.dtype), fill_)),
      origin_(static_cast<std::int64_t>(offset)) {
  if (order == Order::backwards && buffer_.size() > offset) {
    origin_ = static_cast<std::int64_t>(buffer_.size() - size_of(shape.dtype));
    view_ = {nullptr, -view_.batch_stride, -view_.row_stride, -view_.col_stride};
  }
  view_.data = static_cast<std::byte*>(buffer_.data()) + origin_;
}

template <class Visit>
void DeviceBatch::for_each_entry(std::vector<unsigned char>& bytes, const Visit& visit) const {
  const auto size = static_cast<std::int64_t>(size_of(shape_.dtype));
  for (int b = 0; b < count_; ++b) {
    for (int i = 0; i < shape_.rows; ++i) {
      for (int j = 0; j < shape_.cols; ++j) {
        const auto index = b * view_.batch_stride + i * view_.row_stride + j * view_.col_stride;
        visit(b, i, j, &bytes[origin_ + index * size]);
      }
    }
  }
}

void DeviceBatch::write(const std::vector<Matrix>& matrices) {
  std::vector<unsigned char> bytes(buffer_.size(), fill_);
  for_each_entry(bytes, [&](int b, int i, int j, unsigned char* place) {
    encode(shape_.dtype, matrices.at(b)(i, j), place);
  });
  buffer_.upload(bytes.data());
}

std::vector<Matrix> DeviceBatch::read() const {
  std::vector<unsigned char> bytes(buffer_.size());
  buffer_.download(bytes.data());
  std::vector<Matrix> matrices(
      count_, Matrix(static_cast<int>(shape_.rows), static_cast<int>(shape_.cols)));
  for_each_entry(bytes, [&](int b, int i, int j, unsigned char* place) {
    matrices[b](i, j) = decoded(shape_.dtype, place);
    std::fill_n(place, size_of(shape_.dtype), fill_);
  });
  EXPECT_TRUE(std::ranges::all_of(bytes, [&](unsigned char byte) { return byte == fill_; }))
      << "the padding of " << shape_.name << " was written";
  return matrices;
}

Call::Call(Plan plan, const Placement& placement)
    : plan_(std::move(plan)),
      placement_(placement),
      info_(filled(plan_.device, plan_.problem.batch * sizeof(std::int32_t), 0x55)),
      workspace_(filled(plan_.device, plan_.workspace_bytes, placement.fill)) {
  const std::int64_t batch = plan_.problem.batch;
  auto shapes = input_shapes(plan_.problem);
  if (placement.in_place) shapes.pop_back();
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    inputs_.emplace_back(
        plan_.device, shapes[k], broadcasts(placement, k) ? 1 : batch,
        k == 0 ? placement.input : placement.later_inputs.value_or(placement.input), placement,
        placement.barely_aligned ? input_alignment(shapes[k].dtype) : 0);
  }
  for (const OperandShape& shape : output_shapes(plan_.problem)) {
    outputs_.emplace_back(plan_.device, shape, batch, placement.output, placement,
                          placement.barely_aligned ? size_of(shape.dtype) : 0);
  }
}

void Call::write(const std::vector<Case>& cases) {
  const auto operand = [&](std::size_t k) {
    std::vector<Matrix> matrices;
    matrices.reserve(cases.size());
    for (const Case& one : cases) matrices.push_back(one.inputs.at(k));
    return matrices;
  };
  written_.clear();
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    inputs_[k].write(operand(k));
    written_.push_back(inputs_[k].read());
  }
  if (placement_.in_place) outputs_.front().write(operand(inputs_.size()));
}

void Call::enqueue(Stream stream) const {
  std::vector<Input> inputs;
  const auto add_input = [&](const Output& view) {
    const std::int64_t step = broadcasts(placement_, inputs.size()) ? 0 : view.batch_stride;
    inputs.push_back({view.data, step, view.row_stride, view.col_stride});
  };
  for (const DeviceBatch& input : inputs_) add_input(input.view());
  if (placement_.in_place) add_input(outputs_.front().view());
  std::vector<Output> outputs;
  outputs.reserve(outputs_.size());
  for (const DeviceBatch& output : outputs_) outputs.push_back(output.view());
  run(plan_, {inputs, outputs, static_cast<std::int32_t*>(info_.data())},
      {workspace_.data(), workspace_.size()}, stream);
}

std::vector<Result> Call::read() const {
  std::vector<std::int32_t> info(plan_.problem.batch);
  info_.download(info.data());
  std::vector<Result> results(info.size());
  for (std::size_t b = 0; b < info.size(); ++b) results[b].info = info[b];
  for (const DeviceBatch& output : outputs_) {
    auto matrices = output.read();
    for (std::size_t b = 0; b < info.size(); ++b)
      results[b].outputs.push_back(std::move(matrices[b]));
  }
  for (std::size_t k = 0; k < written_.size(); ++k) {
    EXPECT_TRUE(same_bits(Result{inputs_[k].read()}, Result{written_[k]}))
        << "input " << k << " was modified";
  }
  return results;
}

std::vector<Result> run_cases(const Plan& plan, const std::vector<Case>& cases,
                              const Placement& placement) {
  Call call(plan, placement);
  call.write(cases);
  call.enqueue();
  return call.read();
}

std::vector<Result> run_on(const Plan& plan, const std::vector<Matrix>& inputs,
                           const Placement& placement) {
  std::vector<Case> cases;
  cases.reserve(inputs.size());
  for (const Matrix& a : inputs) cases.push_back({"", {a}});
  return run_cases(plan, cases, placement);
}

bool same_bits(const Result& a, const Result& b) {
  return a.info == b.info &&
         std::ranges::equal(a.outputs, b.outputs,
                            [](const Matrix& x, const Matrix& y) { return same_bits(x, y); });
}

}  // namespace shoal::test
