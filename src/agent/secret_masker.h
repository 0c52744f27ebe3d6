/* The agent's part in masking an attempt's output. The coordinator reads metrics from the text as
 * it was printed, and then masks it. For that, this keeps each value whole within one piece of
 * output, and lists the values that were printed. The others never leave the worker. */
#pragma once

#include "wire/message.h"

struct secret_masker;

/* NULL if a task with these variables has nothing to mask. */
struct secret_masker *secret_masker_new(const struct strlist *env);
void secret_masker_free(struct secret_masker *masker);

/* Takes what a stream has brought, and returns what can go on now: all but an end that may be the
 * start of a value. Here and below, the result may be empty, and is valid until the next call. */
struct bytes secret_masker_feed(struct secret_masker *masker, enum stream stream, struct bytes data,
                                int64_t now_ms);

/* Returns an end of a few bytes that nothing has followed for a while, as a prompt's may be. Should
 * it be the start of a value after all, the rest of that is masked. Otherwise lowers `*wake_ms`. */
struct bytes secret_masker_release(struct secret_masker *masker, enum stream stream, int64_t now_ms,
                                   int64_t *wake_ms);

/* Returns all that is held, as the stream has ended. If it was `cut` by a kill, and that may have
 * been within a value, the part is masked. */
struct bytes secret_masker_finish(struct secret_masker *masker, enum stream stream, bool cut);

/* The masks that what has gone on needs. The list only grows at its end. */
const struct strlist *secret_masker_printed(const struct secret_masker *masker);

/* Returns a masked copy of the text, which the caller frees. `masker` may be NULL. */
char *secret_masker_copy(const struct secret_masker *masker, const char *text);
