#include "stopping/stopper_ops.h"

struct stopper *stopper_new(const struct spec *spec)
{
    switch (spec->stopping.kind) {
    case STOPPING_HYPERBAND:
    case STOPPING_MEDIAN:
        return fixed_rule_new(spec);
    case STOPPING_AUTO:
        return auto_rule_new(spec);
    case STOPPING_NONE:
        break;
    }
    return NULL;
}

void stopper_free(struct stopper *stopper)
{
    if (stopper)
        stopper->ops->free(stopper);
}

void stopper_update(struct stopper *stopper, int64_t task, const struct curve *curve,
                    bool is_downsampled)
{
    stopper->ops->update(stopper, task, curve, is_downsampled);
}

void stopper_set_extent(struct stopper *stopper, int64_t task, struct trial_extent extent)
{
    if (stopper->ops->set_extent)
        stopper->ops->set_extent(stopper, task, extent);
}

void stopper_set_state(struct stopper *stopper, int64_t task, enum stopper_state state)
{
    stopper->ops->set_state(stopper, task, state);
}

enum verdict stopper_judge(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                           struct buf *reason)
{
    return stopper->ops->judge(stopper, task, outlook, reason);
}

int64_t stopper_choose_resume(struct stopper *stopper, const struct outlook *outlook)
{
    return stopper->ops->choose_resume ? stopper->ops->choose_resume(stopper, outlook) : 0;
}

int64_t stopper_choose_give_up(struct stopper *stopper, const struct outlook *outlook,
                               struct buf *reason)
{
    return stopper->ops->choose_give_up ? stopper->ops->choose_give_up(stopper, outlook, reason)
                                        : 0;
}

bool stopper_can_estimate(const struct stopper *stopper)
{
    return stopper && stopper->ops->estimate;
}

void stopper_estimate(struct stopper *stopper, const int64_t *tasks, double *scores, size_t len)
{
    stopper->ops->estimate(stopper, tasks, scores, len);
}

void stopper_save(struct stopper *stopper, int64_t task, struct buf *out)
{
    buf_set_len(out, 0);
    buf_addc(out, stopper->ops->format);
    stopper->ops->save(stopper, task, out);
}

void stopper_restore(struct stopper *stopper, int64_t task, const struct buf *saved)
{
    if (saved->len > 0 && saved->data[0] == stopper->ops->format)
        stopper->ops->restore(stopper, task, (struct bytes){ saved->data + 1, saved->len - 1 });
}
