/* Wraps libyaml's parser, so that a syntax error comes with its location and a likely remedy. */
#pragma once

#include <yaml.h>

#include "yaml/document.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct location syntax_location(const struct document_input *input, yaml_mark_t mark);

/* Initializes a zeroed parser to read `text`, which must be NUL-terminated and outlive the
 * parser. */
MUST_CHECK int syntax_start(yaml_parser_t *parser, const char *text, size_t len, const char *origin,
                            struct error *err);

/* Frees `event` and parses the next one into it. A syntax error is ERR_INVALID. */
MUST_CHECK int syntax_next_event(yaml_parser_t *parser, const struct document_input *input,
                                 yaml_event_t *event, struct error *err);

/* Appends `text` to `out`. If it is valid JSON, the two things in it that libyaml would refuse are
 * rewritten: tabs between tokens, and characters escaped as surrogate pairs. */
void syntax_adapt_json(struct buf *out, const char *text, size_t len);
