/* Tells whether ending a task cut a save short. */
#pragma once

#include "agent/checkpoint/checkpoint_watch.h"

/* The files as they were when the task was last signalled. A zeroed one says that it was not. */
struct at_signal {
    bool known;
    bool was_open;
    bool was_partial;
    struct tree seen;
};

/* Call while the task is frozen, just before it is sent SIGTERM or SIGKILL. */
void partial_save_note_signal(struct at_signal *at_signal, struct checkpoint *checkpoint);

/* After a last look, once the task is gone. `killed` says that it did not exit by itself. */
bool partial_save_is_likely(const struct at_signal *at_signal, const struct checkpoint *checkpoint,
                            bool killed);
