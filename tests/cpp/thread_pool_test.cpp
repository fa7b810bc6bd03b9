#include "platform/cpu/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <latch>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

#include "shoal/error.hpp"
#include "shoal/threads.hpp"

namespace shoal::cpu {
namespace {

constexpr int threads = 4;

class ThreadPool : public testing::Test {
 protected:
  void SetUp() override { set_cpu_threads(threads); }
  void TearDown() override { set_cpu_threads(threads_before_); }

 private:
  int threads_before_ = cpu_threads();
};

bool covers_each_index_once(std::int64_t count, std::int64_t grain) {
  std::vector<std::atomic<int>> visits(static_cast<std::size_t>(count));
  parallel_for(count, grain, threads, [&](int, std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) ++visits.at(static_cast<std::size_t>(i));
  });
  return std::ranges::all_of(visits, [](const std::atomic<int>& times) { return times == 1; });
}

/// Calls `body(worker)` on all the threads at once: none can start until each has a chunk.
template <class Body>
void on_every_thread(const Body& body) {
  std::latch all_present(threads);
  parallel_for(threads, 1, threads, [&](int worker, std::int64_t, std::int64_t) {
    all_present.arrive_and_wait();
    body(static_cast<std::size_t>(worker));
  });
}

std::size_t threads_seen() {
  std::array<std::thread::id, threads> ids;
  on_every_thread([&](std::size_t worker) { ids.at(worker) = std::this_thread::get_id(); });
  return std::set(ids.begin(), ids.end()).size();
}

TEST_F(ThreadPool, CoversEachIndexOnce) {
  for (const std::int64_t count : {0, 1, 2, 7, 64, 1001}) {
    for (const std::int64_t grain : {0, 1, 3, 64, 5000}) {
      EXPECT_TRUE(covers_each_index_once(count, grain)) << count << " by " << grain;
    }
  }
}

TEST_F(ThreadPool, CountsPast32Bits) {
  constexpr std::int64_t count = (std::int64_t{1} << 40) + 5;
  std::atomic<std::int64_t> covered = 0;
  parallel_for(count, count / 9, threads,
               [&](int, std::int64_t begin, std::int64_t end) { covered += end - begin; });
  EXPECT_EQ(covered, count);
}

TEST_F(ThreadPool, GivesEachThreadItsOwnWorker) { EXPECT_EQ(threads_seen(), threads); }

TEST_F(ThreadPool, StaysOnTheCallerWhenAnyLimitIsOne) {
  const auto expect_caller = [caller = std::this_thread::get_id()](int worker, auto, auto) {
    EXPECT_EQ(worker, 0);
    EXPECT_EQ(std::this_thread::get_id(), caller);
    std::this_thread::yield();
  };
  parallel_for(100, 100, threads, expect_caller);
  parallel_for(100, 1, 1, expect_caller);
  set_cpu_threads(1);
  parallel_for(100, 1, threads, expect_caller);
}

TEST_F(ThreadPool, RethrowsFromAnyThreadAndCarriesOn) {
  for (std::size_t thrower = 0; thrower < threads; ++thrower) {
    const auto body = [&](std::size_t worker) {
      if (worker == thrower) throw std::domain_error("from the body");
    };
    EXPECT_THROW(on_every_thread(body), std::domain_error);
  }
  EXPECT_TRUE(covers_each_index_once(100, 1));
}

TEST_F(ThreadPool, ServesManyCallersAndNestedCalls) {
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      parallel_for(50, 1, threads,
                   [](int, auto, auto) { EXPECT_TRUE(covers_each_index_once(40, 3)); });
    });
  }
}

TEST_F(ThreadPool, RunsInTheDefaultFloatingPointEnvironment) {
  std::fesetround(FE_UPWARD);
  on_every_thread([](std::size_t) { EXPECT_EQ(std::fegetround(), FE_TONEAREST); });
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST_F(ThreadPool, StartsAgainInAForkedChild) {
  ASSERT_EQ(threads_seen(), threads);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // a child left with its parent's pool would wait for ever
    _exit(threads_seen() == threads ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(ThreadPool, RefusesACountBelowOne) {
  EXPECT_THROW(set_cpu_threads(0), Error);
  EXPECT_EQ(cpu_threads(), threads);
}

// The variable is read once in a process, so each of these runs in a new one.
[[noreturn]] void exit_with_thread_count(const char* variable) {
  setenv("SHOAL_NUM_THREADS", variable, 1);
  try {
    const int count = cpu_threads();
    parallel_for(100, 1, count, [](int, auto, auto) {});
    std::exit(count);
  } catch (const Error& error) {
    std::cerr << error.what();
    std::exit(0);
  }
}

TEST(ThreadCountDeathTest, ComesFromTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_thread_count("7"), testing::ExitedWithCode(7), "");
  for (const char* bad : {"0", "-2", "many", "3x", "99999999999"}) {
    EXPECT_EXIT(exit_with_thread_count(bad), testing::ExitedWithCode(0),
                "SHOAL_NUM_THREADS: expected a positive integer");
  }
}

}  // namespace
}  // namespace shoal::cpu
