/* What each kind of source provides, and what they share. A kind's own structure starts with a
 * `struct source`. */
#pragma once

#include "search/grid_index.h"
#include "search/seen_configs.h"
#include "search/source.h"

/* Every slot is required, and means what its namesake in source.h does. */
struct source_ops {
    size_t size; /* of its structure, which starts zeroed */
    void (*destroy)(struct source *source);
    void (*tell)(struct source *source, const struct trial *trial);
    int64_t (*remaining)(struct source *source, int64_t cursor);
    json_t *(*next)(struct source *source, int64_t *cursor);
};

/* An entry of `try_first`, made whole. */
struct try_first {
    json_t *params;
    int64_t key;
};

struct source {
    const struct source_ops *ops;
    const struct spec *spec;
    int64_t seed;
    struct grid_index grid_index;
    struct seen_configs taken;
    struct try_first *try_firsts; /* all different */
    size_t try_first_count;
    struct model_sampler *sampler; /* NULL unless the method learns from results */
    bool shuns_repeats;            /* draws can coincide but must not, so `taken` has every trial */
};

extern const struct source_ops grid_source_ops;
extern const struct source_ops drawn_source_ops;

/* The first that is not in `taken`, or NULL. */
const struct try_first *source_untried_try_first(const struct source *source);
