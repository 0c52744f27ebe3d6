/* Finds and replaces the values of secrets in text. A list of masks holds NAME=VALUE: the value is
 * shown as ${envvar:NAME}, or as MASK_TEXT where the name is empty. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

#define MASK_TEXT "****"

/* A shorter value may well be an ordinary word or number. */
#define MASK_MIN_BYTES 8

/* A task's environment names its secrets in the first variable, separated by spaces. It has one
 * variable with the prefix for each ${envvar:NAME}. */
#define MASK_SECRETS_VARIABLE "_DROVER_SECRETS"
#define MASK_ENVVAR_PREFIX "_DROVER_ENVVAR_"

/* Adds masks for a value without the blanks around it, and for the forms in which programs print
 * it: escaped as in JSON, Python or a URL, line by line, and a URL's password alone. Forms shorter
 * than MASK_MIN_BYTES are left out. */
void secret_mask_add(struct strlist *masks, const char *value);

/* Adds the masks for a task with these variables. A secret that is not among them is looked up in
 * this process's environment. */
void secret_mask_add_from_env(struct strlist *masks, const struct strlist *env);

/* Appends the password of each https://USER:PASSWORD@HOST, and the token of https://TOKEN@HOST. */
void secret_mask_list_passwords(struct strlist *out, const char *value);

const char *secret_mask_value(const char *mask);

struct secret_match {
    size_t start;
    size_t end;
    size_t index; /* of the mask */
};

/* Returns, in order, every occurrence that is not within another. They may overlap. The caller
 * frees the array, which is NULL if there is none. */
struct secret_match *secret_mask_find(const struct strlist *masks, const char *text, size_t len,
                                      size_t *count);

/* Appends the text with every occurrence replaced. */
void secret_mask_apply(const struct strlist *masks, const char *text, size_t len, struct buf *out);

/* Returns the length of the longest suffix of the text that more text could turn into an
 * occurrence. */
size_t secret_mask_partial_len(const struct strlist *masks, const char *text, size_t len);
