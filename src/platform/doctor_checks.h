/* What `drover doctor` finds, as an array of the checks in docs/reference/json.md. */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum doctor_state {
    DOCTOR_OK,
    DOCTOR_WARNING,
    DOCTOR_PROBLEM, /* no run could start */
};

/* For a warning or a problem the text is "cause; remedy", as in an error. */
PRINTF(4)
void doctor_checks_add(json_t *checks, enum doctor_state state, const char *name,
                       const char *format, ...);

/* Adds the error as a problem. It returns false, so that a check can return its result to stop the
 * later checks. */
bool doctor_checks_fail(json_t *checks, const char *name, const struct error *err);

/* Adds the warnings of a call, and its error if `result` is negative. Returns true if there were
 * none, in which case the caller adds the check that passed. */
bool doctor_checks_add_result(json_t *checks, const char *name, int result,
                              const struct strlist *warnings, const struct error *err);

size_t doctor_checks_count(const json_t *checks, enum doctor_state state);

/* Adds a line for each check, and one for each remedy. */
void doctor_checks_render(const json_t *checks, struct buf *out);
