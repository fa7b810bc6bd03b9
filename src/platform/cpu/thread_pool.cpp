#include "platform/cpu/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <charconv>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "platform/cpu/sharing.hpp"
#include "shoal/error.hpp"
#include "shoal/threads.hpp"

namespace shoal {
namespace {

// Each is 0 until it is first asked for or set.
std::atomic<int> own_count = 0;
std::atomic<int> shared_count = 0;
thread_local int framework_limit = 0;

int usable_processors() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) return CPU_COUNT(&mask);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

/// OMP_NUM_THREADS may be a list, whose first number is for the outermost loops.
int threads_to_share() {
  const char* variable = std::getenv("OMP_NUM_THREADS");
  const long wanted = variable == nullptr ? 0 : std::strtol(variable, nullptr, 10);
  return static_cast<int>(std::min<long>(wanted > 0 ? wanted : INT_MAX, usable_processors()));
}

/// 0 if it is not set.
int count_from_variable() {
  const char* variable = std::getenv("SHOAL_NUM_THREADS");
  const std::string text = variable == nullptr ? "" : variable;
  if (text.empty()) return 0;
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw Error(Status::invalid_argument,
                "SHOAL_NUM_THREADS: expected a positive integer, got '" + text + "'");
  }
  return count;
}

class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// One call of parallel_for. It lives on the caller's stack.
struct Job {
  const cpu::RangeBody* body;
  std::int64_t count;
  std::int64_t grain;
  int workers;

  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure = nullptr;

  // Changed under the pool's mutex.
  int joined = 1;                ///< the caller is worker 0
  std::atomic<int> helping = 0;  ///< pool threads that have not left yet

  void work(int worker) noexcept {
    const DefaultFloatingPoint environment;
    try {
      while (!failed) {
        const std::int64_t begin = next.fetch_add(grain);
        if (begin >= count) break;
        (*body)(worker, begin, std::min(begin + grain, count));
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
};

/// Waking a thread takes about as long as a short job, so it polls for that long before it sleeps.
template <class Condition>
bool comes_soon(const Condition& holds) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(50);
  while (!holds()) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

/// A caller can always finish its job alone, so nested and concurrent calls cannot deadlock.
class Pool {
 public:
  void run(Job& job) {
    {
      const std::scoped_lock lock(mutex_);
      grow(job.workers - 1);
      open_jobs_.push_back(&job);
    }
    ++jobs_so_far_;
    for (int i = 1; i < job.workers; ++i) job_opened_.notify_one();
    job.work(0);

    const auto is_over = [&] { return job.helping == 0; };
    comes_soon(is_over);
    std::unique_lock lock(mutex_, std::defer_lock);
    take(lock);
    std::erase(open_jobs_, &job);
    helper_left_.wait(lock, is_over);
  }

 private:
  static void take(std::unique_lock<std::mutex>& lock) {
    if (!comes_soon([&] { return lock.try_lock(); })) lock.lock();
  }

  void grow(int threads) {
    try {
      for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // at the system's limit on threads, which costs only speed
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      job_opened_.wait(lock, [&] { return !open_jobs_.empty(); });
      Job& job = *open_jobs_.front();
      const int worker = job.joined++;
      if (job.joined == job.workers) open_jobs_.erase(open_jobs_.begin());
      ++job.helping;
      lock.unlock();
      job.work(worker);
      take(lock);
      if (--job.helping == 0) helper_left_.notify_all();
      if (!open_jobs_.empty()) continue;
      const std::uint64_t seen = jobs_so_far_;
      lock.unlock();
      comes_soon([&] { return jobs_so_far_ != seen; });
      take(lock);
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  std::atomic<std::uint64_t> jobs_so_far_ = 0;
  int threads_ = 0;
};

// Never destroyed: other threads may still be computing while the process exits.
std::atomic<Pool*> current_pool = nullptr;

// A forked child has none of the pool's threads, and its mutex may be held: it starts a new one.
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

int cpu_threads() {
  if (int unset = 0; own_count == unset && shared_count == 0) {
    own_count.compare_exchange_strong(unset, count_from_variable());
    shared_count = threads_to_share();
  }
  if (own_count > 0) return own_count;
  return framework_limit > 0 ? std::min<int>(framework_limit, shared_count) : shared_count.load();
}

bool cpu::shares_processors() { return framework_limit > 0 && own_count == 0; }

ThreadLimit::ThreadLimit(int count) : previous_(std::exchange(framework_limit, count)) {}

ThreadLimit::~ThreadLimit() { framework_limit = previous_; }

void set_cpu_threads(int count) {
  if (count < 1) {
    throw Error(Status::invalid_argument,
                "expected a positive number of threads, got " + std::to_string(count));
  }
  own_count = count;
}

void cpu::parallel_for(std::int64_t count, std::int64_t grain, int max_workers,
                       const RangeBody& body) {
  if (count <= 0) return;
  grain = std::clamp<std::int64_t>(grain, 1, count);
  const std::int64_t chunks = (count - 1) / grain + 1;
  const auto workers = std::min<std::int64_t>({chunks, max_workers, cpu_threads()});
  Job job{.body = &body, .count = count, .grain = grain, .workers = static_cast<int>(workers)};
  if (workers > 1) {
    pool().run(job);
  } else {
    job.work(0);
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace shoal
