/* The interface between task_source.c and its two implementations, grid_source.c and
 * sampled_source.c. An implementation's struct starts with a `struct task_source`. */
#pragma once

#include "search/grid_index.h"
#include "search/seen_configs.h"
#include "search/task_source.h"

/* Every slot is required, and has the contract of the function of the same name in
 * task_source.h. */
struct task_source_ops {
    size_t size; /* of the implementation's struct, which starts zeroed */
    void (*destroy)(struct task_source *source);
    void (*tell)(struct task_source *source, const struct trial *trial);
    int64_t (*remaining)(struct task_source *source, int64_t cursor);
    json_t *(*next)(struct task_source *source, int64_t *cursor);
};

/* An entry of `try_first`, with the parameters that it leaves out filled in. */
struct try_first {
    json_t *params;
    int64_t key;
};

struct task_source {
    const struct task_source_ops *ops;
    const struct spec *spec;
    int64_t seed;
    struct grid_index grid_index;
    struct seen_configs seen;
    struct try_first *try_first_entries; /* without duplicates */
    size_t try_first_count;
    const json_t **ruled_out_entries; /* those of `try_first` that the constraint does not allow */
    size_t ruled_out_count;
    struct model_sampler *sampler; /* NULL unless the method learns from results */
    bool avoids_repeats;           /* draws could repeat but must not, so `seen` has every trial */
};

extern const struct task_source_ops grid_source_ops;
extern const struct task_source_ops sampled_source_ops;

/* Returns the first entry that is not in `seen`, or NULL. */
const struct try_first *task_source_next_try_first(const struct task_source *source);
