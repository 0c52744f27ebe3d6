/* Reads typed fields from the maps of a kubeconfig. A field that is missing, null or empty reads as
 * NULL or false, as does any field of a NULL map. Errors are ERR_INVALID and, unlike those of
 * yaml/expect.h, never quote the value, which may be a credential. */
#pragma once

#include "yaml/node.h"

/* `kind` must be NODE_LIST, NODE_MAP or NODE_BOOL. */
MUST_CHECK int kubeconfig_get_node(const struct node *map, const char *key, enum node_kind kind,
                                   const struct node **out, struct error *err);

MUST_CHECK int kubeconfig_get_bool(const struct node *map, const char *key, bool *out,
                                   struct error *err);
MUST_CHECK int kubeconfig_get_text(const struct node *map, const char *key, const char **out,
                                   struct error *err);

/* Appends a list's items. */
MUST_CHECK int kubeconfig_get_texts(const struct node *map, const char *key, struct strlist *out,
                                    struct error *err);

/* Reads a path and makes it absolute, starting from the folder of the kubeconfig that holds it. */
MUST_CHECK int kubeconfig_get_path(struct arena *arena, const struct node *map, const char *key,
                                   const char **out, struct error *err);

/* Reads PEM text from the file that KEY names, or from the base64 in KEY-data. */
MUST_CHECK int kubeconfig_get_pem(struct arena *arena, const struct node *map, const char *key,
                                  const char **out, struct error *err);
