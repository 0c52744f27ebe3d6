/* Keeps the values of a file's `secrets` out of layers, and out of what helper programs print. */
#pragma once

#include "spec/spec.h"

/* A shorter value may well be an ordinary word in the code. */
#define REDACT_LEAST_BYTES 12

/* Appends NAME=VALUE for each value, and password within one, that no layer may hold. */
void redact_list(const struct spec *spec, struct strlist *out);

/* Adds the line, with **** for each secret of any length. */
void redact_add(struct buf *out, const struct strlist *names, const char *line);

/* Prints a line so on stderr. It is a tool's `on_line`, whose context is the spec. */
void redact_echo(void *spec, const char *line);
