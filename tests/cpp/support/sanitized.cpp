#include "support/sanitized.hpp"

const bool shoal::test::sanitized = SHOAL_SANITIZED != 0;
