/* Tests use these variables to reach in seconds what takes minutes. They are no part of the
 * interface. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

/* `usual`, unless the variable DROVER_TEST_<name> holds a positive number. */
int64_t test_override_int(const char *name, int64_t usual);

/* These two carry the knobs to another machine, in a list of NAME=VALUE. */
void test_override_export(struct strlist *variables);
void test_override_import(const struct strlist *variables);
