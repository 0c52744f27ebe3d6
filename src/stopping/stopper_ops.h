/* What a rule for early stopping implements. Each function has the contract of its counterpart in
 * stopper.h. A rule's own struct begins with a `struct stopper`. */
#pragma once

#include "stopping/stopper.h"

struct stopper_ops {
    char format; /* the first byte of what is saved, which tells the rules apart */
    void (*free)(struct stopper *stopper);
    void (*update)(struct stopper *stopper, int64_t task, const struct curve *curve,
                   bool is_downsampled);
    void (*set_state)(struct stopper *stopper, int64_t task, enum stopper_state state);
    enum verdict (*judge)(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                          struct buf *reason);
    void (*save)(struct stopper *stopper, int64_t task, struct buf *out);
    void (*restore)(struct stopper *stopper, int64_t task, struct bytes saved);

    /* The rest are NULL in a rule that never pauses. */
    void (*set_extent)(struct stopper *stopper, int64_t task, struct trial_extent extent);
    int64_t (*choose_resume)(struct stopper *stopper, const struct outlook *outlook);
    int64_t (*choose_give_up)(struct stopper *stopper, const struct outlook *outlook,
                              struct buf *reason);
    void (*estimate)(struct stopper *stopper, const int64_t *tasks, double *scores, size_t len);
};

struct stopper {
    const struct stopper_ops *ops;
};

/* Hyperband and the median rule, whose rungs the file fixes. */
struct stopper *fixed_rule_new(const struct spec *spec);

struct stopper *auto_rule_new(const struct spec *spec);
