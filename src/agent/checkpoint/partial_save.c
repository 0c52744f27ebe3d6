#include "agent/checkpoint/partial_save.h"

void partial_save_record_signal(struct at_signal *at_signal, struct checkpoint_watch *checkpoint)
{
    struct error unreadable; /* The scan at exit reports the error. */
    bool dirty = false;
    at_signal->known = checkpoint_watch_scan(checkpoint, &dirty, &unreadable) == 0;
    at_signal->was_open =
        dirty && checkpoint_completeness_is_writing(&checkpoint->source, &checkpoint->committed,
                                                    &checkpoint->seen);
    at_signal->was_partial = dirty && checkpoint_watch_may_be_partial(checkpoint);
    tree_clone(&at_signal->seen, &checkpoint->seen);
    at_signal->times = checkpoint->times;
}

bool partial_save_is_likely(const struct at_signal *at_signal,
                            const struct checkpoint_watch *checkpoint, bool killed)
{
    bool is_partial = checkpoint_watch_may_be_partial(checkpoint);
    bool has_stale_marker = checkpoint_completeness_has_stale_marker(
        checkpoint->source.complete, &checkpoint->committed, &checkpoint->seen);
    if (!at_signal->known)
        return killed && (checkpoint->was_open || has_stale_marker || is_partial);
    if (has_stale_marker)
        return true;

    /* A save that began after the signal is the task's response to it, and is trusted. */
    if (!at_signal->was_open && !at_signal->was_partial)
        return false;
    if (checkpoint_completeness_match_fully(&at_signal->seen, &checkpoint->seen))
        return true;
    return is_partial || (killed && at_signal->was_open);
}
