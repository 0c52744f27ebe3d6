/* Parses the progress on lines that are printed during a pass over the data, such as
 * "Test: [ 10/78]  Acc: 75.0 (40.0)". */
#pragma once

#include "metric/parse/line_value_list.h"

/* Adds the total of the counter that was added last. */
void batch_progress_add_total(struct line_values *values, double total);

/* Adds the line's last n/N that is not part of a value, as its position and total. On such a line,
 * a number in brackets after a value is the running mean, and replaces that value. */
void batch_progress_scan(struct span line, struct line_values *values);
