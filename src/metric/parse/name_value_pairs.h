/* Parses names with their numbers from a line of text: "loss=0.3", "loss: 0.3", "Epoch 3/10". */
#pragma once

#include "base/span.h"
#include "metric/parse/line_value_list.h"

/* Adds the values on `line` in order. The time taken is linear in the length of the line. */
void name_value_pairs_scan(struct span line, struct line_values *values);
