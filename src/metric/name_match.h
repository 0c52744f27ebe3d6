/* Matches the metric name that a user typed against the fields of a line. */
#pragma once

#include "metric/line_kind.h"

enum metric_match {
    METRIC_MATCH_NONE,
    METRIC_MATCH_IN_PARTS, /* val_loss for "Val Loss", or for the loss on a line that starts with
                              "val" */
    METRIC_MATCH_AS_WRITTEN,
};

enum metric_match name_match_field(const struct line_kind *kind, const struct line_field *field,
                                   const char *name);

/* True if any field of the kind matches. */
bool name_match_any_field(const struct line_kind *kind, const char *name);

/* Appends the field's name. If its split is named elsewhere on the line, that word comes first, as
 * in "val loss". */
void name_match_add_full_name(const struct line_kind *kind, const struct line_field *field,
                              struct buf *out);

/* Scores how similar two names are, for suggestions. Returns 0 if they have nothing in common. */
int name_match_similarity(const char *typed, const char *name);
