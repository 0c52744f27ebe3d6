/* Keeps a save readable as it was listed, while the task goes on to the next.
 *
 * An open file survives being renamed over or deleted. One that is written over in place does not,
 * so that is held as a copy. A copy has no name, and goes with the process however that ends. */
#pragma once

#include "agent/checkpoint/checkpoint_watch.h"
#include "wire/connection.h"

struct held_file {
    int fd; /* -1 if it is not held, and must be opened when its turn comes */
    bool is_copy;
};

struct checkpoint_pin {
    const struct save_source *source;
    const struct tree *tree;
    struct held_file *files; /* one for each entry */
};

/* Borrows both, and holds no file yet. */
struct checkpoint_pin checkpoint_pin_new(const struct save_source *source, const struct tree *tree);

/* Holds the files that `checkpoint` has not committed, as far as descriptors and the disk under
 * `work_dir` allow. ERR_CONFLICT if one has changed since it was listed. */
MUST_CHECK int checkpoint_pin_take(struct checkpoint_pin *hold, const struct checkpoint *checkpoint,
                                   const char *work_dir, struct error *err);

/* As transfer_send(), but what arrives is just what was listed, or it is ERR_CONFLICT. */
MUST_CHECK int checkpoint_pin_send(const struct checkpoint_pin *hold, struct connection *connection,
                                   const struct tree *base, struct error *err);

void checkpoint_pin_free(struct checkpoint_pin *hold);
DEFINE_AUTO_STRUCT(struct checkpoint_pin, checkpoint_pin_free)
