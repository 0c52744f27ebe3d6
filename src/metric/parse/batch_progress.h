/* Lines that are printed during a pass over the data: "Test: [ 10/78]  Acc: 75.0 (40.0)". */
#pragma once

#include "metric/parse/line_values.h"

/* Adds the total of the counter that was added last. */
void batch_lines_add_total(struct line_values *values_found, double total);

/* Adds the line's last n/N that belongs to no value, as its position and total. On such a line, a
 * number in brackets after a value is the mean so far, and takes that value's place. */
void batch_lines_scan(struct span line, struct line_values *values_found);
