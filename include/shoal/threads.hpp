// How many threads the CPU back end spreads a batch over.
#pragma once

namespace shoal {

/// shoal's own count, from SHOAL_NUM_THREADS or from below, if it has one. Else the least of the
/// processors that this process may run on, OMP_NUM_THREADS and the caller's ThreadLimit. Throws
/// Error if SHOAL_NUM_THREADS is not a positive integer.
int cpu_threads();

/// For the whole process. A plan made earlier never uses more threads than it was made for.
/// Throws Error if `count` is not positive.
void set_cpu_threads(int count);

/// A framework's limit for the calls that this thread makes while it lives. 0 is no limit.
class ThreadLimit {
 public:
  explicit ThreadLimit(int count);
  ~ThreadLimit();
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int previous_;
};

}  // namespace shoal
