/* DROVER_TEST_* variables, with which tests shorten timeouts and lower limits. They are not part
 * of the public interface. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

/* Returns DROVER_TEST_<name> if that is a positive integer, and otherwise `fallback`. */
int64_t test_override_int(const char *name, int64_t fallback);

/* To carry the overrides to another machine, export them into a list of NAME=VALUE here and
 * import that list into the environment there. */
void test_override_export(struct strlist *variables);
void test_override_import(const struct strlist *variables);
