/* The built-in forms: the ways in which a line of text sets a name beside a number. */
#pragma once

#include "base/span.h"
#include "metric/parse/line_values.h"

/* Adds the values on `line` in order, in time that is linear in its length. */
void pairs_scan(struct span line, struct line_values *values_found);
