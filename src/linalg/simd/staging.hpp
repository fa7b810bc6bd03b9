// Lays out a kernel's scratch, and lists the pieces in which its operands move there and back.
#pragma once

#include <memory>
#include <vector>

#include "linalg/direct/job.hpp"
#include "linalg/simd/jobs.hpp"

namespace shoal::simd {

struct Table;

class Staging {
 public:
  using Part = direct::Part;

  /// For a problem of this dtype. An operand may have it, its real or complex twin, or int32.
  explicit Staging(Dtype dtype);

  Place take(Dtype dtype, std::int64_t rows, std::int64_t cols = 1);

  /// All the loads come before any store. Outside its `part`, a load leaves the scratch as it was,
  /// and a store writes zeros.
  void load(const Input& from, Place to, Dtype dtype, std::int64_t rows, std::int64_t cols = 1,
            Part part = Part::all);
  void store(Place from, const Output& to, Dtype dtype, std::int64_t rows, std::int64_t cols = 1,
             Part part = Part::all);

  [[nodiscard]] int slots() const { return slots_; }

  /// Call it last. It points into this object.
  [[nodiscard]] Traffic traffic() const;

 private:
  void add(const Input& operand, Place place, Dtype dtype, std::int64_t rows, std::int64_t cols,
           Part part, bool stores);

  int number_bytes_;
  int slots_ = spare_slot + 1;
  int loads_ = 0;
  std::vector<Transfer> transfers_;
  std::vector<std::shared_ptr<const Table>> tables_;  ///< they own the pieces
};

}  // namespace shoal::simd
