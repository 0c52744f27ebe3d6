/* Judges whether stopping a task interrupted a save. */
#pragma once

#include "agent/checkpoint/checkpoint_watch.h"

/* The state of the files when the task was last signalled. A zeroed struct means that it was not
 * signalled. */
struct at_signal {
    bool known;
    bool was_open;
    bool was_partial;
    struct tree seen;
    struct save_times times;
};

/* Call this while the task is frozen, just before it is sent SIGTERM or SIGKILL. */
void partial_save_record_signal(struct at_signal *at_signal, struct checkpoint_watch *checkpoint);

/* Call this after the task has exited and its folders have been scanned. `killed` means that it
 * did not exit by itself. */
bool partial_save_is_likely(const struct at_signal *at_signal,
                            const struct checkpoint_watch *checkpoint, bool killed);
