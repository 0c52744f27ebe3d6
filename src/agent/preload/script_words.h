/* Finds the words that a shell would run for a script that is one plain command. */
#pragma once

#include "base/strlist.h"

/* Appends the words, with variables taken from `env` and "$@" from `arguments`, which ends in NULL.
 * Returns false if the script has anything but words, quotes and variables that are set, or if the
 * shell might split a value or match it against files. */
MUST_CHECK bool script_words_expand(const char *script, const struct strlist *env,
                                    char *const *arguments, struct strlist *words);

/* Returns the length of the variable's name at the start of `text`, which may be 0. */
size_t script_words_name_length(const char *text);
