#include "agent/checkpoint/partial_save.h"

void partial_save_note_signal(struct at_signal *at_signal, struct checkpoint *checkpoint)
{
    struct error unreadable; /* The look at exit reports it. */
    bool dirty = false;
    at_signal->known = checkpoint_look(checkpoint, &dirty, &unreadable) == 0;
    at_signal->was_open =
        dirty &&
        checkpoint_detect_are_open(&checkpoint->source, &checkpoint->committed, &checkpoint->seen);
    at_signal->was_partial = dirty && checkpoint_may_be_partial(checkpoint);
    tree_clone(&at_signal->seen, &checkpoint->seen);
}

bool partial_save_is_likely(const struct at_signal *at_signal, const struct checkpoint *checkpoint,
                            bool killed)
{
    bool is_partial = checkpoint_may_be_partial(checkpoint);
    bool has_stale_marker = checkpoint_detect_have_stale_marker(
        checkpoint->source.complete, &checkpoint->committed, &checkpoint->seen);
    if (!at_signal->known)
        return killed && (checkpoint->was_open || has_stale_marker || is_partial);
    if (has_stale_marker)
        return true;

    /* A save that began after the signal is the task's answer to it. */
    if (!at_signal->was_open && !at_signal->was_partial)
        return false;
    if (checkpoint_detect_match_fully(&at_signal->seen, &checkpoint->seen))
        return true;
    return is_partial || (killed && at_signal->was_open);
}
