// The table of tiers on devices with much and with little shared memory.
#include <gtest/gtest.h>

#include "platform/emulated/lanes.hpp"
#include "support/routes.hpp"

namespace shoal::test {
namespace {

TEST(Tiers, ServeEverySizeWithTheSameWorkspaceOnEveryDevice) {
  for (const Dtype dtype : all_dtypes) {
    for (std::int64_t n = 1; n <= max_short_side; n += n < 350 ? 1 : n) {
      for (const Options options : {Options{}, Options{.vectors = false}, Options{.left = true}}) {
        Problem problem{Operation::eig, dtype, 3, n, n, options};
        problem.backend = Backend::native;
        for (const int ordinal : {gpu::narrow_device, gpu::wide_device}) {
          const Plan result = plan(problem, {Platform::cuda, ordinal});
          EXPECT_EQ(result.workspace_bytes, 3 * native_workspace_per_matrix(problem));
          EXPECT_TRUE(result.capturable);
        }
      }
    }
  }
}

}  // namespace
}  // namespace shoal::test
