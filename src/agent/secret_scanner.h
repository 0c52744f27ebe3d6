/* The agent's half of masking secrets in an attempt's output. The coordinator reads metrics from
 * the text as printed, and then masks it. To make that possible, the agent never splits a secret
 * between two chunks of output, and tells the coordinator which secrets were printed. The other
 * secrets never leave the worker.
 *
 * The bytes that these functions return may be empty, and are valid until the next call. */
#pragma once

#include "wire/message.h"

struct secret_scanner;

/* Returns NULL if the environment holds no secret. */
struct secret_scanner *secret_scanner_new(const struct strlist *env);
void secret_scanner_free(struct secret_scanner *masker);

/* Takes new output and returns what can be sent now. A suffix that may be the start of a secret
 * is held back. */
struct bytes secret_scanner_feed(struct secret_scanner *masker, enum stream stream,
                                 struct bytes data, int64_t now_ms);

/* Returns a held suffix of a few bytes, such as the end of a prompt, once nothing has followed
 * it for a while. If it then turns out to start a secret, the rest of the secret is masked. If
 * the suffix is not due yet, this lowers `*wake_ms`. */
struct bytes secret_scanner_release(struct secret_scanner *masker, enum stream stream,
                                    int64_t now_ms, int64_t *wake_ms);

/* Returns everything that is still held at the end of a stream. If the stream was `cut` by a
 * kill, a suffix that may be part of a secret is masked. */
struct bytes secret_scanner_finish(struct secret_scanner *masker, enum stream stream, bool cut);

/* Returns the masks needed for the output so far. Items are only ever appended. */
const struct strlist *secret_scanner_printed(const struct secret_scanner *masker);

/* Returns a masked copy of the text, which the caller frees. `masker` may be NULL. */
char *secret_scanner_copy(const struct secret_scanner *masker, const char *text);
