/* Writes nodes as YAML that document_parse() reads back with the same kinds and spellings. */
#pragma once

#include <yaml.h>

#include "yaml/node.h"

/* Appends the tree to `out`. Returns false, with part of the text appended, if `out` would grow
 * past `limit` bytes. */
MUST_CHECK bool emit_yaml(const struct node *node, size_t limit, struct buf *out);

/* The rest of this header is for writing other kinds of tree. */

struct emitter {
    yaml_emitter_t yaml;
    yaml_event_t event;
    struct buf *out;
    size_t limit;
};

/* Writes one document as emit_yaml() does. `write_root` passes the document's events to
 * emit_event(). */
MUST_CHECK bool emit_document(bool (*write_root)(struct emitter *, const void *), const void *root,
                              size_t limit, struct buf *out);

/* Writes the emitter's `event`. `initialized` is the result of the libyaml call that filled it in.
 * Returns false on failure. */
MUST_CHECK bool emit_event(struct emitter *emitter, int initialized);

/* Chooses a style in which the text is read back unchanged. The style is unquoted only if `plain`
 * is set. */
yaml_scalar_style_t emit_choose_style(const char *text, bool plain);
