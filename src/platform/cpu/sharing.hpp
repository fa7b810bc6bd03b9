// Whether the processors are shared with a framework's own pool of threads.
#pragma once

namespace shoal::cpu {

/// True under a ThreadLimit, unless the user has given shoal its own number of threads.
bool shares_processors();

}  // namespace shoal::cpu
