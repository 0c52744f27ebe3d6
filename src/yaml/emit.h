/* Writes nodes as YAML that document_parse() reads back with the same kinds and spellings. */
#pragma once

#include <yaml.h>

#include "yaml/node.h"

/* False, with part of the text added, if `out` would grow past `limit` bytes. */
MUST_CHECK bool emit_yaml(const struct node *node, size_t limit, struct buf *out);

/* The parts of that, for writing another kind of tree. */

struct emitter {
    yaml_emitter_t yaml;
    yaml_event_t event;
    struct buf *out;
    size_t limit;
};

/* Writes one document, whose events `write_root` gives to emit_event(). */
MUST_CHECK bool emit_document(bool (*write_root)(struct emitter *, const void *), const void *root,
                              size_t limit, struct buf *out);

/* `made` is what the call that filled in the emitter's event returned. */
MUST_CHECK bool emit_event(struct emitter *emitter, int made);

/* A style in which the text is read back as it is, and as plain only if `plain`. */
yaml_scalar_style_t emit_choose_style(const char *text, bool plain);
