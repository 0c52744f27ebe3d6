/* Splits a command that was written as one string. */
#pragma once

#include "yaml/node.h"

/* Appends the words of a scalar, with quotes and backslashes read as a shell reads them and
 * placeholders left for later. ERR_INVALID for what only a shell could run. */
MUST_CHECK int shell_words_split(const struct node *node, struct strlist *out,
                                 struct strlist *warnings, struct error *err);

/* The length of the variable's name that starts `text`; 0 if none does. */
size_t shell_words_name_len(const char *text);
