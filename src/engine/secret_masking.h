/* Keeps the values that an attempt has printed out of its metrics and its readers' stored state.
 * Its agent lists them, as masks, before the output that holds them and on each connection. */
#pragma once

#include "base/arena.h"
#include "metric/parse/reader.h"
#include "spec/spec.h"
#include "wire/codec.h"

struct masked_line {
    struct metric_line line;
    struct metric_value values[METRIC_MAX_PER_LINE];
    struct arena arena;
};

/* NULL if there are no masks. Otherwise a copy of the line with no secret in its texts or names,
 * and without the values that are no more than a part of one, as with pin=12345678. */
struct masked_line *secret_masking_mask_line(const struct strlist *masks,
                                             const struct spec_metric *metric,
                                             const struct metric_line *line);

void masked_line_free(struct masked_line *masked);
DEFINE_AUTO(struct masked_line, masked_line_free)

void secret_masking_add_printable(const struct strlist *masks, struct span text, struct buf *out);

/* As metric_reader_save() and metric_reader_restore(), with each value saved as its place in the
 * list. A reader that is restored with the same list, or a longer one, is as it was. */
void secret_masking_save_reader(const struct strlist *masks, const struct metric_reader *reader,
                                struct buf *out);
void secret_masking_restore_reader(const struct strlist *masks, struct metric_reader *reader,
                                   struct bytes saved);
