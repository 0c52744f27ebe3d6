/* Keeps the secrets that an attempt has printed out of its metrics, and out of the stored state of
 * its metric readers. The agent sends the list of masks before the output that needs them, and
 * again on each new connection. */
#pragma once

#include "base/arena.h"
#include "metric/parse/reader.h"
#include "spec/spec.h"
#include "wire/binary_codec.h"

struct masked_line {
    struct metric_line line;
    struct metric_value values[METRIC_MAX_PER_LINE];
    struct arena arena;
};

/* Returns NULL if there are no masks. Otherwise returns a copy of the line, for the caller to free,
 * with no secret in its texts or names. Values that are only part of a secret, as in pin=12345678,
 * are left out. */
struct masked_line *metric_secrets_mask_line(const struct strlist *masks,
                                             const struct spec_metric *metric,
                                             const struct metric_line *line);

void masked_line_free(struct masked_line *masked);
DEFINE_AUTO(struct masked_line, masked_line_free)

/* Adds the start of `text`, masked and made printable. */
void metric_secrets_add_printable(const struct strlist *masks, struct span text, struct buf *out);

/* Like metric_reader_save() and metric_reader_restore(), but each secret is saved as its index in
 * the list of masks. Restoring with the same list, or a longer one, gives back the same reader. */
void metric_secrets_save_reader(const struct strlist *masks, const struct metric_reader *reader,
                                struct buf *out);
void metric_secrets_restore_reader(const struct strlist *masks, struct metric_reader *reader,
                                   struct bytes saved);
