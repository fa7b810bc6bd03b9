// The kernels behind linalg/blocked/screening.hpp, and the record that they start.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::blocked {

/// Each matrix's scaling and status, kept from `screen` to `finish_values` and `finish_vectors`.
struct Record {
  static constexpr int max_peaks = 128;

  Matrices peaks;  ///< the largest magnitude in each part of the input
  // Contiguous arrays, with an entry for each matrix.
  std::int32_t* not_finite = nullptr;
  std::int32_t* exponent = nullptr;  ///< undoes the scaling
  /// Starts at zero. A later step, or a vendor's routine as its info, makes it nonzero for a matrix
  /// that did not converge.
  std::int32_t* failed = nullptr;

  Record() = default;
  Record(Scratch& scratch, Dtype dtype);

  [[nodiscard]] SHOAL_INLINE std::int32_t info(std::int64_t item) const {
    if (not_finite[item] != 0) return info_not_finite;
    return failed[item] != 0 ? info_no_convergence : info_ok;
  }
};

/// The part of an input that is read. A triangle stands for a Hermitian matrix.
enum class Read : std::uint8_t { all, lower, upper };

struct Screen {
  static constexpr int max_registers = 64;

  Matrices from;
  Matrices to;
  Read read;
  Record record;
  int ceiling;
  int peak_count;

  [[nodiscard]] SHOAL_INLINE bool reads(int i, int j) const {
    return read == Read::all || (read == Read::lower ? i >= j : i <= j);
  }

  /// The full matrix as a function of (i, j): a triangle is mirrored.
  template <class T>
  [[nodiscard]] SHOAL_INLINE auto entries(std::int64_t item) const {
    return [this, source = from.reader<T>(item)](int i, int j) {
      const bool direct = reads(i, j);
      const T entry = source(direct ? i : j, direct ? j : i);
      if (read != Read::all && i == j) return T{real(entry)};
      return direct ? entry : conj(entry);
    };
  }
};

/// A thread block for each of the record's peaks.
struct FindPeaks : Screen {
  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A thread block for each square: see linalg/blocked/squares.hpp.
struct ScaledCopy : Screen {
  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::blocked
