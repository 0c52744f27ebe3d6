/* Parses and formats numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* Parses all of `text` as a decimal integer with an optional sign. Returns false if it is
 * anything else, or is out of range. */
MUST_CHECK bool number_parse_int(const char *text, int64_t *out);

/* Appends the shortest text that parses back to `value`, as Python's repr() does: 0.1, 1.0,
 * 1e-05. */
void number_add_real(struct buf *out, double value);

/* Appends a human-readable duration: 12ms, 3.4s, 5m07s, 2h30m, 3d04h. */
void number_add_duration(struct buf *out, int64_t duration_ms);

/* Appends a human-readable size: 12 B, 1.5 KiB, 16 GiB. */
void number_add_bytes(struct buf *out, int64_t bytes);
