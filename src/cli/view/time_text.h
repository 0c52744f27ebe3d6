/* Durations and ages, as text for people. */
#pragma once

#include "base/buf.h"

/* Adds nothing for NaN. */
void time_text_add_duration(struct buf *out, double seconds);

/* Adds a duration that is rounded to whole seconds, and is at least one second. */
void time_text_add_elapsed(struct buf *out, double seconds);

/* Adds text such as "3m ago" for an RFC 3339 time in UTC, or nothing if it is NULL or invalid. */
void time_text_add_age(struct buf *out, const char *timestamp);
