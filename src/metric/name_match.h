/* Whether a field is what a person means by a name. */
#pragma once

#include "metric/line_kind.h"

enum naming {
    NAME_DIFFERS,
    NAME_IN_PARTS, /* val_loss for "Val Loss", or for the loss on a line that starts with "val" */
    NAME_AS_WRITTEN,
};

enum naming name_match_match(const struct line_kind *kind, const struct line_field *field,
                             const char *name);

/* True if any of its fields matches. */
bool name_match_is_in(const struct line_kind *kind, const char *name);

/* Adds the field's name, after the word for its split if that stands elsewhere: "val loss". */
void name_match_add_full_name(const struct line_kind *kind, const struct line_field *field,
                              struct buf *out);

/* How much two names have in common; 0 for nothing. */
int name_match_likeness(const char *typed, const char *name);
