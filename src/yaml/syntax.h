/* Bridges libyaml's view of a text and the user's. */
#pragma once

#include <yaml.h>

#include "yaml/document.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct place syntax_place(const struct document_input *input, yaml_mark_t mark);

/* Readies a zeroed parser to read `text`, which must outlive it and have a NUL after its end. */
MUST_CHECK int syntax_start(yaml_parser_t *parser, const char *text, size_t len, const char *origin,
                            struct error *err);

/* Replaces `event` with the next. An error says why the parser stopped, with the likely remedy. */
MUST_CHECK int syntax_next_event(yaml_parser_t *parser, const struct document_input *input,
                                 yaml_event_t *event, struct error *err);

/* Adds `text`. If it is JSON, what libyaml would refuse in it is respelled: tabs between tokens,
 * and characters escaped as surrogate pairs. */
void syntax_adapt_json(struct buf *out, const char *text, size_t len);
