/* A parsed YAML document as a tree. Each node records where it was written and which key leads to
 * it, so an error message needs nothing but the node. Nodes are allocated in an arena. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/strlist.h"

struct location {
    const char *origin; /* a file's label, or "--set" */
    int line;           /* from 1; 0 if the origin has no lines */
    int column;
};

enum node_kind {
    NODE_NULL,
    NODE_BOOL,
    NODE_INT,
    NODE_REAL,
    NODE_HUGE, /* a number that does not fit 64 bits or JSON; usable only as text */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    bool plain;  /* a scalar with neither quotes nor a tag */
    bool merged; /* a member that came from `<<`, and so may be overridden */
    struct location location;

    struct node *parent;
    struct node *next;
    const char *key; /* NULL unless the parent is a map */
    struct location key_location;

    const char *text; /* a scalar as it was spelled, in UTF-8; otherwise NULL */
    int64_t integer;  /* of NODE_INT; 0 or 1 for NODE_BOOL */
    double real;      /* of NODE_INT and NODE_REAL */

    struct node *first;
    struct node *last;
    size_t len;
};

NEVER_NULL struct node *node_new(struct arena *arena, enum node_kind kind,
                                 struct location location);

void node_append(struct node *parent, struct node *child);

/* Removes `child` from its parent, and puts `replacement` in its position unless that is NULL. */
void node_replace(struct node *child, struct node *replacement);

/* Returns the member with this key, or NULL if there is none or `map` is NULL or not a map. */
struct node *node_member(const struct node *map, const char *key);

/* Looks up a dotted path such as "resources.gpu". Only the last key may itself contain dots.
 * Returns NULL if the value is missing or null. */
const struct node *node_find(const struct node *map, const char *path);

/* Compares keys and text as written, and ignores locations. Two NULLs are equal. */
bool node_equal(const struct node *a, const struct node *b);

/* Appends "label:line:column". */
void location_add(struct buf *out, struct location location);

/* Appends "label:line:column: dotted.key". */
void node_add_location(struct buf *out, const struct node *node, struct location location);

PRINTF(4)
void node_record_error(struct error *err, const struct node *node, struct location location,
                       const char *format, ...);

/* These macros record an ERR_INVALID that points at a node's value or at its key, and evaluate to
 * -1. */
#define node_error(err, node, ...) (node_record_error(err, node, (node)->location, __VA_ARGS__), -1)
#define node_key_error(err, node, ...)                                                             \
    (node_record_error(err, node, (node)->key_location, __VA_ARGS__), -1)

/* Adds a warning that points at the node's value, unless it is a duplicate or `warnings` is
 * full. */
PRINTF(3)
void node_warn(struct strlist *warnings, const struct node *node, const char *format, ...);
