/* Takes values from a kubeconfig's maps. A member that is missing, null or empty reads as NULL or
 * false, and so does any member of a NULL map. Errors are ERR_INVALID, and unlike those of
 * yaml/expect.h never quote the value, which may be a credential. */
#pragma once

#include "yaml/node.h"

/* A member that is a NODE_LIST, a NODE_MAP or a NODE_BOOL, as `kind` says. */
MUST_CHECK int field_node(const struct node *map, const char *key, enum node_kind kind,
                          const struct node **out, struct error *err);

MUST_CHECK int field_bool(const struct node *map, const char *key, bool *out, struct error *err);
MUST_CHECK int field_text(const struct node *map, const char *key, const char **out,
                          struct error *err);

/* Appends a list's items. */
MUST_CHECK int field_texts(const struct node *map, const char *key, struct strlist *out,
                           struct error *err);

/* An absolute path. A relative one starts from the folder of the file that holds it. */
MUST_CHECK int field_path(struct arena *arena, const struct node *map, const char *key,
                          const char **out, struct error *err);

/* PEM text, from the file that `key` names or the base64 in `key`-data. */
MUST_CHECK int field_pem(struct arena *arena, const struct node *map, const char *key,
                         const char **out, struct error *err);
