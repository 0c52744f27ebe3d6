/* What `drover doctor` finds, as an array of the checks in docs/reference/json.md. */
#pragma once

#include "base/error.h"
#include "base/json.h"

enum health {
    HEALTH_OK,
    HEALTH_WARNING,
    HEALTH_PROBLEM, /* no run could start */
};

/* Unless all is well, the text is "cause; remedy", as errors and warnings are. */
PRINTF(4)
void doctor_checks_add(json_t *checks, enum health health, const char *name, const char *format,
                       ...);

/* Adds a problem. It returns false, for a check that says whether others can follow it. */
bool doctor_checks_fail(json_t *checks, const char *name, const struct error *err);

/* Adds the outcome of a call that gave `result`, `warnings` and `err`. True if there was nothing to
 * add, which leaves it to the caller to say what is well. */
bool doctor_checks_is_clean(json_t *checks, const char *name, int result,
                            const struct strlist *warnings, const struct error *err);

size_t doctor_checks_count(const json_t *checks, enum health health);

/* Adds a line for each check, and one for each remedy. */
void doctor_checks_render(const json_t *checks, struct buf *out);
