#include "external/loader.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <latch>
#include <map>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "external/blas_threads.hpp"
#include "external/lapack.hpp"
#include "shoal/error.hpp"
#include "shoal/libraries.hpp"
#include "shoal/problem.hpp"
#include "support/checks.hpp"
#include "support/direct.hpp"
#include "support/inputs.hpp"

namespace shoal::external {
namespace {

struct MathTable {
  explicit MathTable(const Lookup& lookup) { resolve(cube_root, lookup, "cbrt"); }

  double (*cube_root)(double) = nullptr;
};

TEST(Loader, TakesTheFirstSourceThatServes) {
  const Source never{.origin = "never", .open = []() -> Lookup { std::abort(); }};
  const Library<MathTable> library(
      "math", {shared_object("libshoal-absent.so"), shared_object("libm.so.6"), never}, "");
  EXPECT_TRUE(library.status().found);
  EXPECT_EQ(library.status().detail, "libm.so.6");
  EXPECT_EQ(library.table().cube_root(8), 2);
}

TEST(Loader, SaysWhatWasTriedAndWhyItFailed) {
  const Source throws{.origin = "host",
                      .open = []() -> Lookup { throw std::runtime_error("broken"); }};
  const Library<MathTable> library(
      "math", {shared_object("libshoal-absent.so"), shared_object("libm.so.6", "_"), throws},
      "install it");
  EXPECT_FALSE(library.status().found);
  const std::string detail = library.status().detail;
  EXPECT_TRUE(detail.starts_with("tried libshoal-absent.so (cannot open")) << detail;
  EXPECT_TRUE(detail.ends_with("libm.so.6 (it has no cbrt), host (broken); install it")) << detail;
  try {
    FAIL() << library.table().cube_root(8);
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::unavailable);
    EXPECT_EQ(error.what(), "math is not available: " + detail);
  }
}

TEST(Loader, FindsASymbolBesideAnother) {
  const Lookup math = shared_object("libm.so.6").open();
  EXPECT_EQ(symbol_beside(math("cbrt"), "hypot"), math("hypot"));
  EXPECT_EQ(symbol_beside(math("cbrt"), "shoal_absent"), nullptr);
}

TEST(BlasThreads, AreRestoredByTheLastLimitAndInAForkedChild) {
  static int threads = 0;
  threads = 6;
  BlasThreads blas({[] { return threads; }, [](int count) { threads = count; }}, {});
  std::optional<BlasThreads::ProcessLimit> first(std::in_place, blas, 4);
  std::optional<BlasThreads::ProcessLimit> second(std::in_place, blas, 1);
  first.reset();
  EXPECT_EQ(threads, 1);
  second.reset();
  EXPECT_EQ(threads, 6);

  const BlasThreads::ProcessLimit held(blas, 1);
  blas.before_fork();
  blas.after_fork(false);
  EXPECT_EQ(threads, 1);
  blas.before_fork();
  blas.after_fork(true);
  EXPECT_EQ(threads, 6);
}

TEST(BlasThreads, UnderOpenMpAreLimitedInEachThread) {
  static thread_local int threads = 6;
  BlasThreads blas({}, {[] { return threads; }, [](int count) { threads = count; }});
  const BlasThreads::ProcessLimit of_process(blas, 1);
  std::thread([&] {
    {
      const BlasThreads::ThreadLimit limit(blas, 1);
      EXPECT_EQ(threads, 1);
    }
    EXPECT_EQ(threads, 6);
  }).join();
}

/// The routine that a plan would call, or why there is none.
std::string vendor_route(Problem problem) {
  problem.backend = Backend::vendor;
  try {
    return plan(problem, {}).kernel;
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::unavailable);
    return error.what();
  }
}

TEST(LapackRoute, RefusesAMatrixTooLargeForItsIntegers) {
  constexpr auto dtype = Dtype::complex64;
  for (const Problem& problem : {
           Problem{Operation::eig, dtype, 1, 46341, 46341},
           Problem{Operation::eigh, dtype, 1, 46341, 46341, {.vectors = false}},
           Problem{Operation::eigh, dtype, 1, 32767, 32767},
           Problem{Operation::svd, dtype, 1, 1 << 30, 2, {.vectors = false}},
           Problem{Operation::svd, dtype, 1, 1, 46341, {.full = true}},
           Problem{Operation::svd, dtype, 1, 21000, 21000},
           Problem{Operation::cholesky, dtype, 1, 46341, 46341},
           Problem{Operation::det, dtype, 1, 46341, 46341},
           Problem{Operation::solve, dtype, 1, 2, 2, {}, Backend::vendor, 1 << 30},
           Problem{Operation::cho_solve, dtype, 1, 2, 2, {}, Backend::vendor, 1 << 30},
           Problem{Operation::qr, dtype, 1, 46341, 1, {.full = true}},
           Problem{Operation::qr, dtype, 1, 1, 1 << 26},
       }) {
    EXPECT_TRUE(vendor_route(problem).ends_with(
        "too large for LAPACK's 32-bit integers; use backend auto or native"))
        << test::describe(problem);
  }
}

void race_to_first_use(std::size_t library) {
  constexpr int count = 16;
  std::latch start(count);
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      if (!library_status().at(library).found) std::abort();
    });
  }
}

// LAPACK is chosen once in a process, so each of these runs in a new one, and reports on stderr.
class LapackDeathTest : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static inline std::atomic<int> lookups = 0;

  /// Offers a table of addresses that must never be called, without the routine `missing`.
  static void prepare(const char* path, const std::string& missing = "") {
    setenv("SHOAL_LAPACK_PATH", path, 1);
    provide_lapack("the host", [missing](const char* routine) -> void* {
      ++lookups;
      std::this_thread::yield();
      return routine == missing ? nullptr : &lookups;
    });
  }

  [[noreturn]] static void report_status() {
    const LibraryStatus status = library_status().front();
    std::cerr << status.name << " found " << status.found << " after " << lookups
              << " lookups: " << status.detail;
    std::exit(0);
  }

  [[noreturn]] static void report_plans() {
    for (const Operation operation : {Operation::eig, Operation::eigh, Operation::svd,
                                      Operation::inv, Operation::det, Operation::qr}) {
      std::cerr << vendor_route({.operation = operation, .rows = 3, .cols = 3}) << "; ";
    }
    std::exit(0);
  }

  /// Offers the system's LAPACK, with some routines replaced.
  static void offer_altered(const std::map<std::string, void*>& replaced) {
    unsetenv("SHOAL_LAPACK_PATH");
    provide_lapack("the host", [replaced, system = shared_object("liblapack.so.3", "_").open()](
                                   const char* routine) {
      return replaced.contains(routine) ? replaced.at(routine) : system(routine);
    });
  }

  /// A dgesdd that spoils its input and does not converge.
  static void failing_svd(const char*, const LapackInt*, const LapackInt*, double* a,
                          const LapackInt*, double*, double*, const LapackInt*, double*,
                          const LapackInt*, double* work, const LapackInt* work_size, LapackInt*,
                          LapackInt* info, std::size_t) {
    *work = 1;
    if (*work_size < 0) return;
    *a = 1e6;
    *info = 1;
    std::cerr << "gesdd failed";
  }

  [[noreturn]] static void solve_svd() {
    const Problem problem{Operation::svd, Dtype::float64, 1, 5, 9, {.full = true}, Backend::vendor};
    const test::Matrix a = test::random_matrix(5, 9, problem.dtype, 1);
    test::expect_solution(problem, a, test::run_on(plan(problem, {}), {a})[0]);
    std::exit(HasFailure() ? 1 : 0);
  }

  /// With no routine of BLAS's.
  [[noreturn]] static void solve_by_lapack_alone() {
    offer_altered({{"zgemm", nullptr}, {"ztrsm", nullptr}});
    for (const Options& options : {Options{}, {.conjugate = true}, {.right = true}}) {
      Problem problem =
          test::direct_problem(Operation::solve_triangular, Dtype::complex128, 70, 70, options, 33);
      problem.backend = Backend::vendor;
      const std::vector<test::Case> cases = test::hard_cases(problem);
      problem.batch = std::ssize(cases);
      const Plan chosen = plan(problem, {});
      const auto results = test::run_cases(chosen, cases);
      for (std::size_t k = 0; k < cases.size(); ++k)
        test::expect_direct_result(problem, cases[k], results[k]);
      std::cerr << chosen.kernel << "; ";
    }
    std::cerr << vendor_route({Operation::polar, Dtype::complex128, 1, 20, 20});
    std::exit(HasFailure() ? 1 : 0);
  }

  /// Offers a dgetrf, a dgeqrf and a dtrsm that leave the matrix as it is.
  static void offer_idle_routines() {
    using Routines = LapackRoutines<double>;
    Routines::Lu* const lu = [](auto, auto n, auto, auto, auto pivots, auto) {
      std::iota(pivots, pivots + *n, 1);
    };
    Routines::Qr* const qr = [](auto, auto n, auto, auto, auto tau, auto work, auto work_size,
                                auto) {
      *work = 1;
      std::fill_n(tau, *work_size < 0 ? 0 : *n, 0);
    };
    Routines::Substitute* const substitute = [](auto...) {};
    offer_altered({{"dgetrf", reinterpret_cast<void*>(lu)},
                   {"dgeqrf", reinterpret_cast<void*>(qr)},
                   {"dtrsm", reinterpret_cast<void*>(substitute)}});
  }

  /// Names the matrices that those routines did not get, or whose results were not kept.
  [[noreturn]] static void report_handed_to_native(Operation operation, const Options& options) {
    // A smaller triangle would not go to trsm.
    const int n = operation == Operation::solve_triangular ? 129 : 5;
    Problem problem = test::direct_problem(operation, Dtype::float64, n, n, options, 33);
    problem.backend = Backend::vendor;
    std::vector<test::Case> cases = test::hard_cases(problem);
    std::erase_if(cases, [](const test::Case& one) {
      return one.name != "random" && one.name != "subnormal" && !one.name.starts_with("near 1e");
    });
    cases.push_back({"NaN", cases[0].inputs});
    cases.back().inputs[0](1, 0) = NAN;
    // A BLAS may skip the product of that NaN with a zero.
    if (operation == Operation::solve_triangular) cases.back().inputs[1](0, 0) = 0;
    problem.batch = std::ssize(cases);
    const auto results = test::run_cases(plan(problem, {}), cases);
    for (std::size_t k = 0; k < cases.size(); ++k) {
      if (!same_bits(results[k].outputs[0], cases[k].inputs.back()))
        std::cerr << cases[k].name << ";";
    }
    std::exit(0);
  }
};

TEST_F(LapackDeathTest, LoadsOnceWhenManyThreadsComeFirst) {
  EXPECT_EXIT((prepare(""), race_to_first_use(0), report_status()), testing::ExitedWithCode(0),
              "LAPACK found 1 after 102 lookups: the host");
}

TEST_F(LapackDeathTest, PassesOverAnIncompleteOffer) {
  EXPECT_EXIT((prepare("", "sgees"), report_status()), testing::ExitedWithCode(0),
              "after 2 lookups: (lib|tried the host .it has no sgees., lib)");
}

TEST_F(LapackDeathTest, TriesOnlyThePathThatTheUserNames) {
  EXPECT_EXIT((prepare("libshoal-absent.so"), report_status()), testing::ExitedWithCode(0),
              "found 0 after 0 lookups: tried SHOAL_LAPACK_PATH=libshoal-absent.so .cannot open");
  EXPECT_EXIT((prepare("libm.so.6"), report_plans()), testing::ExitedWithCode(0),
              "LAPACK is not available: tried SHOAL_LAPACK_PATH=libm.so.6 .it has no sgeev.; set");
}

class AlteredLapackDeathTest : public LapackDeathTest {
 protected:
  void SetUp() override {
    LapackDeathTest::SetUp();
    if (dlopen("liblapack.so.3", RTLD_NOW) == nullptr) GTEST_SKIP() << dlerror();
  }
};

TEST_F(AlteredLapackDeathTest, LosesOnlyTheRouteWhoseRoutineIsMissing) {
  EXPECT_EXIT((offer_altered({{"dsyevd", nullptr}}), report_plans()), testing::ExitedWithCode(0),
              "LAPACK dgeev; eigh: the LAPACK from the host has no dsyevd; LAPACK dgesdd");
  EXPECT_EXIT((offer_altered({{"dgesvd", nullptr}}), report_plans()), testing::ExitedWithCode(0),
              "LAPACK dgeev; LAPACK dsyevd; svd: the LAPACK from the host has no dgesvd");
  EXPECT_EXIT((offer_altered({{"dtrsm", nullptr}, {"dorgqr", nullptr}}), report_plans()),
              testing::ExitedWithCode(0), "LAPACK dgetrf; LAPACK dgetrf; qr: .* has no dorgqr");
}

TEST_F(AlteredLapackDeathTest, KeepsItsRoutesWithoutItsBlas) {
  EXPECT_EXIT(solve_by_lapack_alone(), testing::ExitedWithCode(0),
              "LAPACK ztrsm, in SIMD; svd: LAPACK zgesdd; .*products on chip");
}

TEST_F(AlteredLapackDeathTest, LeavesToTheNativeKernelOnlyWhatItCannotBeTrustedWith) {
  EXPECT_EXIT((offer_idle_routines(), report_handed_to_native(Operation::lu_factor, {})),
              testing::ExitedWithCode(0), "^subnormal;NaN;$");
  EXPECT_EXIT((offer_idle_routines(), report_handed_to_native(Operation::solve_triangular, {})),
              testing::ExitedWithCode(0), "^subnormal;NaN;$");
  EXPECT_EXIT((offer_idle_routines(), report_handed_to_native(Operation::qr, {.packed = true})),
              testing::ExitedWithCode(0), "^NaN;$");
}

TEST_F(AlteredLapackDeathTest, TriesIterationWhereDivideAndConquerFails) {
  EXPECT_EXIT((offer_altered({{"dgesdd", reinterpret_cast<void*>(failing_svd)}}), solve_svd()),
              testing::ExitedWithCode(0), "gesdd failed");
}

class MagmaDeathTest : public AlteredLapackDeathTest {
 protected:
  static void prepare(const char* own_path, const char* jax_path, const char* fault = "") {
    setenv("SHOAL_MAGMA_PATH", own_path, 1);
    setenv("JAX_GPU_MAGMA_PATH", jax_path, 1);
    setenv("MOCK_MAGMA_FAULT", fault, 1);
  }

  /// What `automatic` plans, and then what MAGMA does or why it cannot.
  [[noreturn]] static void report_plans() {
    Problem problem{.rows = 3, .cols = 3};
    std::cerr << name(plan(problem, {}).route) << ";";
    problem.backend = Backend::magma;
    try {
      std::cerr << plan(problem, {}).kernel << " from " << library_status().at(1).detail;
    } catch (const Error& error) {
      std::cerr << (error.status() == Status::unavailable ? error.what() : "");
    }
    std::exit(0);
  }
};

TEST_F(MagmaDeathTest, StartsOnceWhenManyThreadsComeFirstAndEndsAtExit) {
  EXPECT_EXIT((prepare(SHOAL_MOCK_MAGMA, "", "chatter"), race_to_first_use(1), report_plans()),
              testing::ExitedWithCode(0), "^init;native;MAGMA dgeev from [^;]*;finalize$");
}

TEST_F(MagmaDeathTest, IsNotOpenedUntilItIsNamed) {
  EXPECT_EXIT((prepare("", SHOAL_MOCK_MAGMA, "chatter"), report_plans()),
              testing::ExitedWithCode(0), "^native;init;MAGMA dgeev from JAX_GPU_MAGMA_PATH=");
}

TEST_F(MagmaDeathTest, SaysWhatWasTriedAndHowToMendIt) {
  const auto fails = testing::ExitedWithCode(0);
  EXPECT_EXIT((prepare("libshoal-absent.so", SHOAL_MOCK_MAGMA), report_plans()), fails,
              "^native;MAGMA is not available: tried SHOAL_MAGMA_PATH=libshoal-absent.so .cannot "
              "open[^,]*; set SHOAL_MAGMA_PATH to");
  EXPECT_EXIT((prepare("libm.so.6", ""), report_plans()), fails, "it has no magma_sgeev.; set");
  EXPECT_EXIT((prepare(SHOAL_MOCK_MAGMA, "", "init"), report_plans()), fails,
              "magma_init, .* returned -116: a mock's fault.; set");
  EXPECT_EXIT((prepare(SHOAL_MOCK_MAGMA, "", "wide integers"), report_plans()), fails,
              "its integers have 64 bits.; set");
  EXPECT_EXIT((prepare("", ""), report_plans()), fails,
              "from libmagma.so|tried libmagma.so.2 .*, libmagma.so .*; set");
}

}  // namespace
}  // namespace shoal::external
