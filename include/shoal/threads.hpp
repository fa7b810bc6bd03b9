// How many threads the CPU back end spreads a batch over.
#pragma once

namespace shoal {

/// SHOAL_NUM_THREADS, else the processors that this process may run on, until it is set below.
/// Throws Error if that variable is not a positive integer.
int cpu_threads();

/// For the whole process. A plan made earlier never uses more threads than it was made for.
/// Throws Error if `count` is not positive.
void set_cpu_threads(int count);

}  // namespace shoal
