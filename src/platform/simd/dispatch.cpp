#include "platform/simd/dispatch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "shoal/error.hpp"

namespace shoal::simd {
namespace {

using enum InstructionSet;

InstructionSet highest_allowed() {
  const char* variable = std::getenv("SHOAL_SIMD");
  const std::string text = variable == nullptr ? "" : variable;
  if (text.empty()) return avx512;
  for (const InstructionSet set : {baseline, avx2, avx512}) {
    if (text == name(set)) return set;
  }
  throw Error(Status::invalid_argument,
              "SHOAL_SIMD: expected baseline, avx2 or avx512, got '" + text + "'");
}

}  // namespace

std::string_view name(InstructionSet set) {
  constexpr std::string_view names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(set)];
}

InstructionSet widest_instruction_set() {
#ifdef SHOAL_HAS_AVX
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    return wide ? avx512 : avx2;
  }
#endif
  return baseline;
}

InstructionSet instruction_set() {
  static const InstructionSet chosen = std::min(widest_instruction_set(), highest_allowed());
  return chosen;
}

}  // namespace shoal::simd
