/* JSON objects and printed Python dicts, which differ too little to need two parsers. */
#pragma once

#include "base/span.h"
#include "metric/parse/line_values.h"

/* True if `text` starts with a brace and a quoted key. */
bool dict_starts(struct span text);

/* Consumes the dict that starts `text` and adds its numbers, those of nested dicts under dotted
 * names. Lists and other strings are passed over. In a malformed dict it stops at the fault, and
 * keeps what came before. */
void dict_scan(struct span *text, struct line_values *values_found);
