/* Keeps the values of a spec's `secrets` out of layers, and out of what pip and builders print. */
#pragma once

#include "spec/spec.h"

/* A shorter value may well be an ordinary word in the code. */
#define REDACT_MIN_BYTES 12

/* Appends NAME=VALUE for each text that no layer may hold: a secret's value or a password within
 * it, plain or percent-encoded, of at least REDACT_MIN_BYTES. */
void redact_list_secrets(const struct spec *spec, struct strlist *out);

/* Appends the line with **** for the value of each named variable, however short it is. */
void redact_add(struct buf *out, const struct strlist *names, const char *line);

/* Prints a redacted line on stderr. It is an `on_line`
 * callback whose context is the spec. */
void redact_print_line(void *spec, const char *line);
