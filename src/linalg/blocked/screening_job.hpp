// The kernels behind linalg/blocked/screening.hpp, and the record that they start.
#pragma once

#include "linalg/blocked/job.hpp"

namespace shoal::blocked {

/// What is known of each matrix, from its screening to its finish.
struct Record {
  static constexpr int max_surveys = 128;

  Matrices peaks;  ///< of parts of the input
  // One of each for a matrix, with no gaps.
  std::int32_t* not_finite = nullptr;
  std::int32_t* exponent = nullptr;  ///< undoes the scaling
  /// Starts at zero. A later step, or a vendor's routine as its info, sets it to anything else for
  /// a matrix that did not converge.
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
  int surveys;

  [[nodiscard]] SHOAL_INLINE bool reads(int i, int j) const {
    return read == Read::all || (read == Read::lower ? i >= j : i <= j);
  }

  /// Of the matrix that the input stands for, as a function of (i, j).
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

/// A block for each of the record's peaks.
struct Survey : Screen {
  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

/// A block for each square.
struct ScaledCopy : Screen {
  template <class T, concepts::Team Team>
  SHOAL_DEVICE void run(const Team& team, std::int64_t item, int part, std::byte* on_chip) const;
};

}  // namespace shoal::blocked
