/* Finds and replaces the values of secrets in text. A list of masks holds NAME=VALUE: the value is
 * shown as ${envvar:NAME}, or as MASK_TEXT where the name is empty. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

#define MASK_TEXT "****"

/* A shorter value may well be an ordinary word or number. */
#define MASK_MIN_BYTES 8

/* In a task's variables: the names of its secrets, with spaces between them; and the start of the
 * name of one variable for each ${envvar:NAME}. */
#define MASK_SECRETS_VARIABLE "_DROVER_SECRETS"
#define MASK_ENVVAR_PREFIX "_DROVER_ENVVAR_"

/* Adds a value without the blanks around it, and the forms in which programs print it: escaped as
 * in JSON, Python or a URL, line by line, and a URL's password alone. None is under the minimum. */
void mask_add_secret(struct strlist *masks, const char *value);

/* Adds the masks for a task with these variables. A secret that they lack is this process's own. */
void mask_add_from_env(struct strlist *masks, const struct strlist *env);

/* Appends the password of each https://USER:PASSWORD@HOST, and the token of https://TOKEN@HOST. */
void mask_list_passwords(struct strlist *out, const char *value);

const char *mask_value(const char *mask);

struct mask_match {
    size_t start;
    size_t end;
    size_t index; /* of the mask */
};

/* Every occurrence that is not within another, in order; they may overlap. The caller frees the
 * array, which is NULL if there is none. */
struct mask_match *mask_find(const struct strlist *masks, const char *text, size_t len,
                             size_t *count);

/* Adds the text with every occurrence replaced. */
void mask_apply(const struct strlist *masks, const char *text, size_t len, struct buf *out);

/* The length of the longest end of the text that more text could make into an occurrence. */
size_t mask_undecided(const struct strlist *masks, const char *text, size_t len);
