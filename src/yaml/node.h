/* A file's contents as a tree. Each node knows where it was written and which key leads to it, so
 * a node is all that a message needs. Nodes live in an arena. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/strlist.h"

struct place {
    const char *origin; /* a file's label, or "--set" */
    int line;           /* from 1; 0 if the origin has no lines */
    int column;
};

enum node_kind {
    NODE_NULL,
    NODE_BOOL,
    NODE_INT,
    NODE_REAL,
    NODE_HUGE, /* a number that 64 bits or JSON cannot hold: good only as text */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    bool plain;  /* a scalar with neither quotes nor a tag */
    bool merged; /* a member that came from `<<`, and so may be overridden */
    struct place place;

    struct node *parent;
    struct node *next;
    const char *key; /* NULL unless the parent is a map */
    struct place key_place;

    const char *text; /* a scalar as it was spelled, in UTF-8; otherwise NULL */
    int64_t integer;  /* of NODE_INT; 0 or 1 for NODE_BOOL */
    double real;      /* of NODE_INT and NODE_REAL */

    struct node *first;
    struct node *last;
    size_t len;
};

NEVER_NULL struct node *node_new(struct arena *arena, enum node_kind kind, struct place place);

void node_append(struct node *parent, struct node *child);

/* Takes `child` out of its parent, and puts `replacement` there unless it is NULL. */
void node_replace(struct node *child, struct node *replacement);

/* A map's member. NULL if there is none, or if `map` is NULL or no map. */
struct node *node_member(const struct node *map, const char *key);

/* Follows dotted keys, of which only the last may hold dots itself. A null counts as missing. */
const struct node *node_find(const struct node *map, const char *path);

/* True if both are spelled alike, wherever they stand, or both are NULL. */
bool node_equal(const struct node *a, const struct node *b);

/* Adds "label:line:column". */
void place_add(struct buf *out, struct place place);

/* Adds "label:line:column: dotted.key", for `node` at `place`. */
void node_add_place(struct buf *out, const struct node *node, struct place place);

PRINTF(4)
void node_record_error(struct error *err, const struct node *node, struct place place,
                       const char *format, ...);

/* Each yields -1 and an ERR_INVALID that points at a node's value, or at its key. */
#define node_error(err, node, ...) (node_record_error(err, node, (node)->place, __VA_ARGS__), -1)
#define node_key_error(err, node, ...)                                                             \
    (node_record_error(err, node, (node)->key_place, __VA_ARGS__), -1)

/* Adds a message about a node's value, unless `warnings` has it already or is full. */
PRINTF(3)
void node_warn(struct strlist *warnings, const struct node *node, const char *format, ...);
