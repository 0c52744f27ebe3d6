/* Parses the numbers of JSON objects and printed Python dicts. */
#pragma once

#include "base/span.h"
#include "metric/parse/line_value_list.h"

/* True if `text` starts with a brace and a quoted key. */
bool printed_dict_starts(struct span text);

/* Consumes the dict at the start of `text` and adds its numbers, with dotted names for those of
 * nested dicts. Lists and strings that are not numbers are skipped. If the dict is malformed, the
 * values before the fault are kept. */
void printed_dict_scan(struct span *text, struct line_values *values);
