/* The configurations that a constraint allows. The parameters fall into parts that no clause or
 * `when` joins, and each part is counted and sampled by itself, so a constraint costs nothing for
 * the parameters that it does not name. All of it follows from the spec alone, not from a seed. */
#pragma once

#include "search/constraint/diagram.h"
#include "search/random_config.h"
#include "spec/sweep/constraint.h"

struct part {
    size_t *axes; /* ascending */
    size_t len;
    struct clause *clauses; /* there may be none */
    size_t clause_count;
    const struct diagram *diagram; /* NULL if counting is impossible, or too much work */
    struct arena arena;            /* holds the diagram */

    /* part_sampler.h sets these. */
    bool is_rare;      /* random draws seldom pass the clauses */
    double *witnesses; /* without a diagram, the shares of some allowed values of a rare part */
    size_t witness_count;
    char *failure; /* in words, a clause that could not be computed for some values; or NULL */
};

struct allowed_space {
    const struct constraint *constraint;
    struct part *parts;
    size_t part_count;
    size_t *part_of; /* for each axis */
};

/* Sets the grid index's `allowed`, and its `size`, which is AXIS_ENDLESS if it is not known. The
 * work is limited to well under a second. */
void allowed_space_attach(struct grid_index *grid_index, const struct constraint *constraint);
void allowed_space_free(struct allowed_space *allowed);

/* True if no allowed values of the part are known. */
bool part_is_empty(const struct part *part);

/* Like grid_index_point(). Allowed configurations keep the order that they have among all. */
json_t *allowed_space_point(const struct grid_index *grid_index, int64_t index);

/* The inverse. Returns -1 for `params` that are not an allowed point. The size must be finite. */
int64_t allowed_space_index(const struct grid_index *grid_index, const json_t *params);

/* Like draw_params(), but the constraint allows the result. The values of a part are those of
 * draw_params() if they pass. Returns NULL if no allowed configuration with the values in `given`
 * is found. Any thread may call it. */
json_t *allowed_space_draw(const struct grid_index *grid_index, struct draw draw,
                           const json_t *given);

/* The positions of a Sobol sequence whose points are allowed. It starts zeroed. */
struct allowed_positions {
    int64_t *items;
    size_t len;
    int64_t scanned;
};

/* Returns the position of the sequence's allowed point number `draw.position`, so that the trials
 * are as even as the sequence. Past its first few thousand points, no position is left out. */
int64_t allowed_space_skip(const struct grid_index *grid_index, struct draw draw,
                           struct allowed_positions *positions);
