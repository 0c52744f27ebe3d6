/* The interpreter that a local run's command resolves to, and the variables that select it and its
 * packages. A revision records them, so that the run goes on with them from any shell.
 *
 * A record is an object of "path" (null if the command names no program yet), "variables" (null for
 * one that was unset) and "needs", the paths without which another program would be found. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* A new record; NULL if the command's program is not on the PATH. It holds none of the `secrets`.
 */
json_t *interpreter_find(const struct spec *spec, const char *folder,
                         const struct strlist *environment);

/* Sets and unsets the recorded variables, but for the spec's `secrets`. `record` may be NULL. */
void interpreter_restore(const json_t *record, const struct spec *spec,
                         struct strlist *environment);

/* ERR_INVALID, with a remedy for the run called `run`, if something that it needs is gone. */
MUST_CHECK int interpreter_check(const json_t *record, const char *run, struct error *err);

/* Calls `tell`, unless that is NULL, for the path and for each variable that differs, with NULL for
 * one that is unset. True if any does. The PATH does not count, nor does a record that is NULL. */
typedef void interpreter_tell_fn(struct buf *out, const char *what, const char *from,
                                 const char *to);
bool interpreter_differs(const json_t *from, const json_t *to, interpreter_tell_fn *tell,
                         struct buf *out);
