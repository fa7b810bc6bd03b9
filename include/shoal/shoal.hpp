// The whole C++ API.
#pragma once

#include "shoal/devices.hpp"
#include "shoal/error.hpp"
#include "shoal/libraries.hpp"
#include "shoal/memory.hpp"
#include "shoal/plan.hpp"
#include "shoal/problem.hpp"
#include "shoal/random.hpp"
#include "shoal/threads.hpp"
#include "shoal/types.hpp"
