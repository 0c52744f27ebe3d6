/* Searches and quotes the free-form messages of Kubernetes components. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

/* True if `text` contains any of the phrases, which are separated by |. An empty phrase matches. */
bool kube_message_contains_any(const char *text, const char *phrases);

/* Returns the text between `before` and the next character that is in `stops`, or "" if `before`
 * does not occur. The caller frees it. */
NEVER_NULL char *kube_message_extract(const char *text, const char *before, const char *stops);

/* Returns the last line of `text`, with its newline if it has one. */
const char *kube_message_last_line(const char *text);

/* Returns what follows the last ": " of a wrapped error. The text before that often holds a path or
 * a port that changes from one try to the next. */
const char *kube_message_root_cause(const char *error);

/* The arguments for a "%.*s" that quotes a message, shortened and without its final full stop. */
#define QUOTED(text) kube_message_quote_len(text), (text)
int kube_message_quote_len(const char *text);
