/* Generates the file that `drover run [--param NAME=VALUES]... -- COMMAND...` stands for. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/strlist.h"

/* One way to write a --param, for help and the reference page. */
struct inline_param_syntax {
    const char *example;
    const char *meaning;
};

/* Ends with a row that has no example. */
extern const struct inline_param_syntax inline_param_syntaxes[];

/* The label to parse the text under. Messages about it have no line or column. */
#define INLINE_LABEL "command line"

/* Appends the file's text. A bad --param is ERR_INVALID, with a message that lists the accepted
 * forms. */
MUST_CHECK int inline_spec_write(const struct strlist *command, const struct strlist *params,
                                 struct buf *out, struct error *err);
