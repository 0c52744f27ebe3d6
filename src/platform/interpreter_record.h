/* The interpreter that a local run's command resolves to, and the variables that select it and its
 * packages. A revision records them, so that the run goes on with them from any shell.
 *
 * A record is an object of "path" (null if the command names no program yet), "variables" (null for
 * one that was unset) and "needs", the paths without which another program would be found. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* Returns a new record, or NULL if the command's program is not on the PATH. The record holds none
 * of the spec's `secrets`. */
json_t *interpreter_find(const struct spec *spec, const char *folder,
                         const struct strlist *environment);

/* Sets and unsets the recorded variables in `environment`, except the spec's `secrets`. `record`
 * may be NULL. */
void interpreter_restore(const json_t *record, const struct spec *spec,
                         struct strlist *environment);

/* ERR_INVALID, with a remedy for the run called `run`, if a path that the record needs is gone. */
MUST_CHECK int interpreter_check(const json_t *record, const char *run, struct error *err);

/* Describes one difference. `from` or `to` is NULL for a variable that is unset. */
typedef void interpreter_diff_fn(struct buf *out, const char *what, const char *from,
                                 const char *to);

/* True if the path or any variable other than PATH differs. A NULL record differs from nothing.
 * Each difference is passed to `describe`, unless that is NULL. */
bool interpreter_differs(const json_t *from, const json_t *to, interpreter_diff_fn *describe,
                         struct buf *out);
