// The CPU's vector instruction sets, and the one way for host code to reach a SIMD kernel.
//
// The build compiles each `*_simd.cpp` once for each set: see platform/simd/kernel.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shoal::simd {

/// Each includes those before it. The baseline is SSE2 on x86-64, and NEON on Arm.
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

std::string_view name(InstructionSet set);

constexpr int vector_bytes(InstructionSet set) { return 16 << static_cast<int>(set); }

/// The widest set that both this processor and this build have.
InstructionSet widest_instruction_set();

/// That, or a lower one that SHOAL_SIMD names. Throws Error if it names none.
InstructionSet instruction_set();

/// One thread's share of a job.
struct Share {
  std::int64_t begin;
  std::int64_t end;
  std::byte* scratch = nullptr;
};

template <InstructionSet Set, class T, class Job>
void enter(const Job& job, const Share& share);

/// Does a share of the job on the calling thread. T is void unless the kernel takes a type.
template <class T = void, class Job>
void launch([[maybe_unused]] InstructionSet set, const Job& job, const Share& share) {
#ifdef SHOAL_HAS_AVX
  if (set == InstructionSet::avx512) return enter<InstructionSet::avx512, T>(job, share);
  if (set == InstructionSet::avx2) return enter<InstructionSet::avx2, T>(job, share);
#endif
  enter<InstructionSet::baseline, T>(job, share);
}

}  // namespace shoal::simd
