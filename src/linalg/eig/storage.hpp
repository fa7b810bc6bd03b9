// The views that a Job's layout gives one matrix.
#pragma once

#include "linalg/eig/job.hpp"
#include "team/transfer.hpp"

namespace shoal::eig {

template <class T, Residence Where>
class Storage {
 public:
  static constexpr Memory square_memory =
      Where == Residence::on_chip ? Memory::on_chip : Memory::device;
  using Square = MatrixView<T, square_memory>;
  using Hessenberg = HessenbergView<T, Memory::on_chip>;

  SHOAL_DEVICE Storage(const Job& job, std::int64_t item, std::byte* on_chip)
      : job_(job), item_(item), on_chip_(on_chip), order_(job.n) {
    forget(order_);
  }

  [[nodiscard]] SHOAL_DEVICE int order() const { return order_; }

  /// A, then Z, then the right vectors, or the left ones if they are the only ones.
  [[nodiscard]] SHOAL_DEVICE Square square() const {
    if constexpr (square_memory == Memory::on_chip) {
      return {array<T>(job_.layout.square), job_.layout.square_stride};
    } else {
      if (job_.operation != Operation::eig) {
        return inside<T>(job_.vectors.data != nullptr ? job_.vectors : job_.form);
      }
      if (job_.options.vectors || job_.options.left) {
        return inside<ComplexOf<T>>(job_.options.vectors ? job_.vectors : job_.left_vectors);
      }
      return {reinterpret_cast<T*>(workspace() + job_.layout.square), job_.layout.square_stride};
    }
  }

  [[nodiscard]] SHOAL_DEVICE Square left_square() const {
    if constexpr (square_memory == Memory::on_chip) {
      return {array<T>(job_.layout.left_square), job_.layout.square_stride};
    } else {
      return inside<ComplexOf<T>>(job_.left_vectors);
    }
  }

  [[nodiscard]] SHOAL_DEVICE Hessenberg hessenberg() const {
    auto* data = array<std::byte>(job_.layout.hessenberg);
    return job_.layout.in_place ? Hessenberg::in_place(data, job_.layout.square_stride)
                                : Hessenberg::packed(data);
  }

  [[nodiscard]] SHOAL_DEVICE Hessenberg left_hessenberg() const {
    return Hessenberg::packed(array<std::byte>(job_.layout.left_hessenberg));
  }

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* spare() const {
    return array<V>(job_.layout.spare);
  }

  [[nodiscard]] SHOAL_DEVICE std::uint16_t* balance_record() const {
    return array<std::uint16_t>(job_.layout.balance);
  }

  [[nodiscard]] SHOAL_DEVICE T* reduction_memory() const { return array<T>(job_.layout.reduction); }

  [[nodiscard]] SHOAL_DEVICE std::byte* log() const { return array<std::byte>(job_.layout.log); }

  /// Workspace of `refinement_entries`. It overlaps the other arrays, so it is free only at the
  /// end.
  [[nodiscard]] SHOAL_DEVICE T* refinement_memory() const {
    const bool far = square_memory == Memory::device && job_.layout.refines_off_chip;
    return reinterpret_cast<T*>(far ? workspace() : on_chip_);
  }

 private:
  [[nodiscard]] SHOAL_DEVICE std::byte* workspace() const {
    return job_.workspace + item_ * static_cast<std::int64_t>(job_.layout.workspace_bytes);
  }

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(std::int64_t offset) const {
    return reinterpret_cast<V*>(on_chip_ + static_cast<int>(offset));
  }

  /// A square in an output's memory. Each column starts where a contiguous row or column of the
  /// output does.
  template <class Entry>
  [[nodiscard]] SHOAL_DEVICE Square inside(const Output& output) const {
    constexpr int widening = is_complex_v<Entry> && !is_complex_v<T> ? 2 : 1;
    const auto lines = as_columns(matrix_of<Entry>(output, item_));
    return {reinterpret_cast<T*>(lines.data), lines.col_stride * widening};
  }

  const Job& job_;
  std::int64_t item_;
  std::byte* on_chip_;
  int order_;
};

/// The same for a RegisterTeam, which computes no left vectors.
template <class T, int N>
class RegisterStorage {
 public:
  using Square = MatrixView<T, Memory::on_chip>;
  using Hessenberg = Square;

  struct Arrays {
    T square[N * N];
    T hessenberg[N * N];
    ComplexOf<T> spare[N];
  };

  /// Kept apart from Arrays, since run-time indices force these into local memory.
  struct IndexedArrays {
    std::uint16_t balance_record[N];
    T refinement_memory[refinement_entries(N, is_complex_v<T>)];
  };

  SHOAL_DEVICE RegisterStorage(Arrays& arrays, IndexedArrays& indexed)
      : arrays_(arrays), indexed_(indexed) {}

  static SHOAL_DEVICE int order() { return N; }
  [[nodiscard]] SHOAL_DEVICE Square square() const { return {arrays_.square, N}; }
  [[nodiscard]] SHOAL_DEVICE Hessenberg hessenberg() const { return {arrays_.hessenberg, N}; }
  [[nodiscard]] SHOAL_DEVICE std::uint16_t* balance_record() const {
    return indexed_.balance_record;
  }
  [[nodiscard]] SHOAL_DEVICE T* refinement_memory() const { return indexed_.refinement_memory; }
  static SHOAL_DEVICE std::byte* log() { return nullptr; }
  static SHOAL_DEVICE T* reduction_memory() { return nullptr; }

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* spare() const {
    return reinterpret_cast<V*>(arrays_.spare);
  }

 private:
  Arrays& arrays_;
  IndexedArrays& indexed_;
};

}  // namespace shoal::eig
