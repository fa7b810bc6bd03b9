#include "support/batch.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/dispatch.hpp"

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

}  // namespace

DeviceBatch::DeviceBatch(Device device, const OperandShape& shape, std::int64_t count, Order order,
                         const Placement& placement)
    : shape_(shape),
      count_(count),
      fill_(placement.fill),
      view_(strides_for(shape, order, placement.padding)),
      buffer_(filled(device, count * view_.batch_stride * size_of(shape.dtype), fill_)) {
  if (order == Order::backwards) {
    origin_ = count * view_.batch_stride - 1;
    view_ = {nullptr, -view_.batch_stride, -view_.row_stride, -view_.col_stride};
  }
  view_.data = static_cast<std::byte*>(buffer_.data()) + origin_ * size_of(shape.dtype);
}

template <class Visit>
void DeviceBatch::for_each_entry(std::vector<unsigned char>& bytes, const Visit& visit) const {
  with_scalar(shape_.dtype, [&]<class T>() {
    auto* data = reinterpret_cast<T*>(bytes.data()) + origin_;
    for (int b = 0; b < count_; ++b) {
      for (int i = 0; i < shape_.rows; ++i) {
        for (int j = 0; j < shape_.cols; ++j) {
          visit(b, i, j,
                data[b * view_.batch_stride + i * view_.row_stride + j * view_.col_stride]);
        }
      }
    }
  });
}

void DeviceBatch::write(const std::vector<Matrix>& matrices) {
  std::vector<unsigned char> bytes(buffer_.size(), fill_);
  for_each_entry(bytes, [&]<class T>(int b, int i, int j, T& entry) {
    const Number value = matrices.at(b)(i, j);
    entry = static_cast<Real<T>>(value.real());
    if constexpr (is_complex_v<T>) entry.im = static_cast<Real<T>>(value.imag());
  });
  buffer_.upload(bytes.data());
}

std::vector<Matrix> DeviceBatch::read() const {
  std::vector<unsigned char> bytes(buffer_.size());
  buffer_.download(bytes.data());
  std::vector<Matrix> matrices(
      count_, Matrix(static_cast<int>(shape_.rows), static_cast<int>(shape_.cols)));
  for_each_entry(bytes, [&](int b, int i, int j, auto& entry) {
    matrices[b](i, j) = {shoal::real(entry), shoal::imag(entry)};
    std::fill_n(reinterpret_cast<unsigned char*>(&entry), sizeof(entry), fill_);
  });
  EXPECT_TRUE(std::ranges::all_of(bytes, [&](unsigned char byte) { return byte == fill_; }))
      << "the padding of " << shape_.name << " was written";
  return matrices;
}

Call::Call(Plan plan, const Placement& placement)
    : plan_(std::move(plan)),
      input_(plan_.device, {"a", plan_.problem.dtype, 2, plan_.problem.rows, plan_.problem.cols},
             plan_.problem.batch, placement.input, placement),
      info_(filled(plan_.device, plan_.problem.batch * sizeof(std::int32_t), 0x55)),
      workspace_(filled(plan_.device, plan_.workspace_bytes, placement.fill)) {
  for (const OperandShape& shape : output_shapes(plan_.problem)) {
    outputs_.emplace_back(plan_.device, shape, plan_.problem.batch, placement.output, placement);
  }
}

void Call::write(const std::vector<Matrix>& inputs) {
  input_.write(inputs);
  written_ = input_.read();
}

void Call::enqueue(Stream stream) const {
  const Output a = input_.view();
  const Input input{a.data, a.batch_stride, a.row_stride, a.col_stride};
  std::vector<Output> outputs;
  outputs.reserve(outputs_.size());
  for (const DeviceBatch& output : outputs_) outputs.push_back(output.view());
  run(plan_, {{&input, 1}, outputs, static_cast<std::int32_t*>(info_.data())},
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
  EXPECT_TRUE(same_bits(Result{input_.read()}, Result{written_})) << "the input was modified";
  return results;
}

std::vector<Result> run_on(const Plan& plan, const std::vector<Matrix>& inputs,
                           const Placement& placement) {
  Call call(plan, placement);
  call.write(inputs);
  call.enqueue();
  return call.read();
}

bool same_bits(const Result& a, const Result& b) {
  return a.info == b.info &&
         std::ranges::equal(a.outputs, b.outputs,
                            [](const Matrix& x, const Matrix& y) { return same_bits(x, y); });
}

}  // namespace shoal::test
