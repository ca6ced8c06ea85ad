/* Names what sets a test's result apart from others of the same name. Figures of different variants
 * cannot be compared, so no median or range may mix them. */
#pragma once

#include "base/arena.h"
#include "proto/results.pb-c.h"

/* Returns the result's variant in words, such as "method 1, 64 MiB buffers". It is "" for the
 * default settings of a test that has had only one method. */
const char *test_variant(struct arena *arena, const Fb__TestResult *result);

/* Returns "NAME (VARIANT)", or the name alone if the variant is "". */
const char *test_variant_title(struct arena *arena, const char *name, const char *variant);
