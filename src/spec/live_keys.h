/* The keys that can change while a job, a sweep or a queue has workers. They decide which tasks are
 * made and how long those may take, but not what a task does. */
#pragma once

#include "spec/spec.h"

/* Returns new text such as "command cannot change", or NULL if the specs differ only in such keys.
 * A parameter may get other values, but may not come, go or get another `when`, since the tasks
 * that are running may have to start again. */
char *live_keys_explain_refusal(const struct spec *from, const struct spec *to);

/* True if the parameters or the constraint differ. */
bool live_keys_change_space(const struct spec *from, const struct spec *to);

/* True if they do, or if a key that ends the search does. */
bool live_keys_move_end(const struct spec *from, const struct spec *to);

/* Appends the differences in such keys, as in "run_cap from 20 to 40, timeout from none to 1h". */
void live_keys_describe_changes(struct buf *out, const struct spec *from, const struct spec *to);
