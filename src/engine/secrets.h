/* Keeps the values that an attempt has printed out of its metrics and its readers' stored state.
 * Its agent lists them, as masks, before the output that holds them and on each connection. */
#pragma once

#include "metric/reader.h"
#include "wire/codec.h"

/* Returns a metric's name as it may be stored, which the caller frees; or NULL if the metric is
 * no more than a part of a secret, as with pin=12345678. */
char *secrets_metric_name(const struct strlist *masks, const struct metric_value *metric);

/* As metric_reader_save() and metric_reader_restore(), with each value saved as its place in the
 * list. A reader that is restored with the same list, or a longer one, is as it was. */
void secrets_save_reader(const struct strlist *masks, const struct metric_reader *reader,
                         struct buf *out);
void secrets_restore_reader(const struct strlist *masks, struct metric_reader *reader,
                            struct bytes saved);
